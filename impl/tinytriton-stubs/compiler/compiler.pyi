from tinytriton.compat.compiler.compiler import *  # noqa: F403

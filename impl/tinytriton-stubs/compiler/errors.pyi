from tinytriton.compat.compiler.errors import *  # noqa: F403

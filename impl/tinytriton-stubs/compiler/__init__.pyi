from tinytriton.compat.compiler import *  # noqa: F403

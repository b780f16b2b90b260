from tinytriton.compat.backends.compiler import *  # noqa: F403

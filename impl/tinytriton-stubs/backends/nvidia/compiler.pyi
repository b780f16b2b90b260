from tinytriton.compat.backends.nvidia.compiler import *  # noqa: F403

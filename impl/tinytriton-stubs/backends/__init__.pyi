from tinytriton.compat.backends import *  # noqa: F403

from tinytriton.compat.allocation import *  # noqa: F403

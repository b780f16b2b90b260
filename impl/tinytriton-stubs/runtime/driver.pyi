from tinytriton.compat.driver import *  # noqa: F403

from tinytriton.compat.testing import *  # noqa: F403

from tinytriton.compat.tools.ragged_tma import *  # noqa: F403

from tinytriton.compat.tools.mxfp import *  # noqa: F403

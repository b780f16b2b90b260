from tinytriton.compat.knobs import *  # noqa: F403

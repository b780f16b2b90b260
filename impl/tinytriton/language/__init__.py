"""The kernel language, usually imported as `tl`."""

from tinytriton.language.constants import *  # noqa: F403
from tinytriton.language.dtypes import *  # noqa: F403

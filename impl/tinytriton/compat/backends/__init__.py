"""Names that code written for Triton imports from its backends."""

from typing import NamedTuple

from tinytriton.compat.driver import Driver
from tinytriton.compat.old_paths import serve_attributes

__all__ = ["Backend", "backends"]


class Backend(NamedTuple):
    compiler: type | None  # there are no stages to plug in
    driver: type[Driver]


# One is always active, as the CPU backends stand in for a missing GPU.
backends = {"nvidia": Backend(None, Driver)}

serve_attributes(__name__)

"""CPU definitions of NVIDIA's libdevice routines."""

from __future__ import annotations

from tinytriton.numerics.functions import Function

ROUTINES: dict[str, Function] = {}

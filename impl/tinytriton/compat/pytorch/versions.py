"""The releases of PyTorch whose internals this package has been fitted to."""

from __future__ import annotations

import os

OLDEST, NEWEST = (2, 11), (2, 16)
OVERRIDE = "TINYTRITON_ANY_TORCH"


def problem(version: str) -> str | None:
    """Why that release is left alone, and what to do about it."""
    major, minor, *_ = version.split(".")
    if OLDEST <= (int(major), int(minor)) <= NEWEST or os.environ.get(OVERRIDE) == "1":
        return None
    known = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
    return (
        f"TinyTriton compiles for PyTorch {known}, and this is {version}. Install one of those, "
        f"or set {OVERRIDE}=1 to try this one, or leave Inductor to upstream Triton: "
        "`tinytriton run --upstream-inductor`, with torch.compile's default backend"
    )

"""Where the roles of a thread-IR kernel sit among the warps of its block."""

from __future__ import annotations

from tinytriton.ir.core import Op
from tinytriton.targets import WARPGROUP


def role_warps(op: Op) -> list[range]:
    """The working warps of each region of a `roles` op. Idle ones lie between them."""
    multiple = WARPGROUP if op.attrs.get("registers") else 1
    roles, first = [], 0
    for count in op.attrs["warps"]:
        roles.append(range(first, first + count))
        first += count + -count % multiple
    return roles

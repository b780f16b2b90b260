"""Why two right runs of a kernel might leave different arrays, rounding aside."""

from __future__ import annotations

import re
from collections import defaultdict

from tinytriton.analysis.effects import (
    ATOMICS,
    is_pure,
    may_overlap,
    pointer_roots,
    roots_of,
    written_parameters,
)
from tinytriton.analysis.flow import count_uses
from tinytriton.ir.core import Kernel, Op
from tinytriton.options import Context
from tinytriton.passes.dce import eliminate_dead

ATOMIC_ORDER = "its results depend on the order of atomics"
POINTER_TABLE = "it follows addresses that are not an argument's, as from a table of pointers"
CLOCK = "it reads a clock, or where it runs"
WAITS = "its programs may wait for each other"

_ACCESSES = ATOMICS | {"load", "store"}
_PLACE_OR_TIME = re.compile(r"%(?:clock|globaltimer|smid|tid|ntid|laneid|lanemask|warpid|gridid)")
_BETWEEN_THREADS = re.compile(r"\b(?:shfl|vote|redux|match|activemask|elect)\.")


def find_obstacle(kernel: Kernel) -> str | None:
    written, kernel = written_parameters(kernel), kernel.clone()
    eliminate_dead(kernel, Context())  # a float's atomic_max computes an old value, wanted or not
    roots, uses = pointer_roots(kernel), count_uses(kernel.body)
    kinds: dict[int, set[str]] = defaultdict(set)  # of access, by parameter
    for op in kernel.body.walk():
        if op.name == "special" or (op.name == "asm" and _PLACE_OR_TIME.search(op.attrs["text"])):
            return CLOCK
        if op.name == "asm" and (not is_pure(op) or _BETWEEN_THREADS.search(op.attrs["text"])):
            return "its inline PTX has effects, or exchanges values between threads"
        if op.name == "while" and any(map(_polls, op.regions[0].walk())):
            return WAITS
        if op.name == "load" and op.attrs.get("volatile"):
            return WAITS
        if op.name in ATOMICS and (uses[op.result] or _kind(op) in ("xchg", "atomic_cas")):
            return ATOMIC_ORDER
        if op.name in _ACCESSES:
            if (reached := roots_of(op, roots)) is None:
                return POINTER_TABLE
            for parameter in reached:
                kinds[parameter].add(_kind(op))
    for op in kernel.body.walk():
        is_number = op.name == "bitcast" and op.result.type.element.kind != "pointer"
        if is_number and any(may_overlap(roots.get(x, frozenset()), written) for x in op.operands):
            return "it uses the address of an array that it writes as a number"
    if any(len(each) > 1 and each != {"load", "store"} for each in kinds.values()):
        return ATOMIC_ORDER
    return None if written else "it writes no array"


def adds_floats_atomically(kernel: Kernel) -> bool:
    """Such sums are checked for gross errors, but no bound on their rounding is known."""
    return any(
        op.name == "atomic" and op.result.type.element.kind == "float" for op in kernel.body.walk()
    )


def _polls(op: Op) -> bool:
    return op.name in ATOMICS or bool(op.attrs.get("volatile"))


def _kind(access: Op) -> str:
    """Atomics of one kind commute. A float's extreme is an integer `max` and an integer `min`."""
    return str(access.attrs.get("op", access.name)).replace("min", "max")

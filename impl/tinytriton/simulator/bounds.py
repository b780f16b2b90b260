"""Explains an access that is out of bounds."""

from __future__ import annotations

import numpy as np

from tinytriton.analysis.slices import backward_slice
from tinytriton.errors import KernelError
from tinytriton.interpreter.memory import AccessError
from tinytriton.ir.core import Op, Value
from tinytriton.ir.types import I32
from tinytriton.simulator.machine import WarpSet

_MAY_WRAP = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "shl": np.left_shift}
_PASS_THROUGH = {*_MAY_WRAP, "addptr", "cast", "bitcast", "pick"}


def bounds_error(warpset: WarpSet, op: Op, error: AccessError) -> KernelError:
    verb = "store to" if "store" in op.name else "load of"
    message = f"{'atomic update of' if 'atomic' in op.name else verb} {error}"
    hint = "mask the lanes that fall outside; the interpreter backend says which they are"
    if _wrapped(warpset, [value for value in op.operands if value.type.element.kind == "pointer"]):
        message += "; an int32 offset wrapped"
        hint = "compute the offset in 64 bits, as in tl.program_id(0).to(tl.int64) * stride"
    clause = "memory.alignment" if error.near and error.address % error.size else "memory.bounds"
    message += f" (in {warpset.block.name})"
    return KernelError("run", "bounds", message, op.location, clause, hint)


def _wrapped(warpset: WarpSet, values: list[Value]) -> bool:
    """Redoes the int32 arithmetic behind these values in 64 bits."""
    for op in backward_slice(values, lambda op: op.name in _PASS_THROUGH).ops:
        if op.name in _MAY_WRAP and op.result.type.element is I32:
            exact = _MAY_WRAP[op.name](*(warpset.values[x].astype(np.int64) for x in op.operands))
            if (exact != warpset.values[op.result]).any():
                return True
    return False

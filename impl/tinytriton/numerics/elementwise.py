"""What each elementwise op computes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.ir.types import F64
from tinytriton.numerics import arithmetic
from tinytriton.numerics.casts import Array, cast, numpy_dtype
from tinytriton.numerics.functions import EXACT_FUNCTIONS, FUNCTIONS, Function

# NumPy computes f16 and bf16 arithmetic in f32 and rounds, which for these ops rounds correctly.
_PLAIN: dict[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": arithmetic.divide,
    "div_approx": np.divide,
    "rem": np.fmod,
    "mulhi": arithmetic.multiply_high,
    "fma": arithmetic.fused_multiply_add,
    "neg": arithmetic.negate,
    "abs": np.abs,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "select": np.where,
}


def evaluate(op: Op, operands: Sequence[Array]) -> Array:
    """The result of an elementwise op. The operands broadcast against each other."""
    with np.errstate(all="ignore"):
        return np.asarray(definition(op)(*map(np.asarray, operands)))


def definition(op: Op) -> Function:
    """The op as a function of arrays, for a caller that silences NumPy's warnings itself."""
    if plain := _PLAIN.get(op.name):
        return plain
    element = op.result.type.element
    match op.name:
        case "min":
            return partial(arithmetic.minimum, nan=op.attrs.get("nan", False))
        case "max":
            return partial(arithmetic.maximum, nan=op.attrs.get("nan", False))
        case "cast":
            return partial(cast, target=element, rounding=op.attrs.get("rounding"))
        case "bitcast":
            return lambda a: a.view(numpy_dtype(element))
        case "addptr":
            size = op.result.type.pointee.bytes
            return lambda pointer, offset: pointer + np.multiply(offset, size, dtype=np.int64)
        case "math":
            return FUNCTIONS.get(op.attrs["function"]) or _libdevice_routine(op)
    raise ValueError(f"{op.name} is not an elementwise op")


def _libdevice_routine(op: Op) -> Function:
    from tinytriton.numerics.libdevice import ROUTINES

    symbol, dtype = op.attrs["function"], numpy_dtype(op.result.type.element)
    if symbol not in ROUTINES:
        message = f"the external function {symbol} has no definition on the CPU"
        raise KernelError("run", "unsupported", message, op.location, hint="run it on a GPU")
    return lambda *operands: np.asarray(ROUTINES[symbol](*operands)).astype(dtype, copy=False)


def is_exact(op: Op) -> bool:
    """Whether every backend gives the same bits for this elementwise op."""
    if op.name == "math":
        function = op.attrs["function"]
        return function in EXACT_FUNCTIONS or (function, op.result.type.element) == ("sqrt", F64)
    return op.name != "div_approx"

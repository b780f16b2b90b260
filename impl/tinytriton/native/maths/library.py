"""Calls compiled functions lane by lane: C's, and SciPy's for what C lacks."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import partial

from tinytriton.ir.types import F64, I32
from tinytriton.native.casts import cast
from tinytriton.native.vectors import Vector

Function = Callable[..., Vector]

_SCIPY = "tinytriton_scipy_"
_SCIPY_SIGNATURE = b"double (double, int __pyx_skip_dispatch)"


def in_f64(function: Function) -> Function:
    """Computes in fp64 and rounds, which keeps fp32 within its bound with any C library."""

    def rounded(*operands: Vector) -> Vector:
        element = next(x.element for x in operands if x.element.kind == "float")
        wide = (cast(x, F64) if x.element.kind == "float" else x for x in operands)
        return cast(function(*wide), element)

    return rounded


def call(symbol: str, *operands: Vector) -> Vector:
    """The result has the type of the first float among the operands."""
    element, code = next(x.element for x in operands if x.element.kind == "float"), operands[0].code
    return code.lane_by_lane(partial(code.external, symbol, element), element, *operands)


def c_function(name: str, *operands: Vector) -> Vector:
    return in_f64(partial(call, name))(*operands)


def scipy_function(name: str, x: Vector) -> Vector:
    return c_function(_SCIPY + name, x, x.code.constant(0, I32))


def link_symbols(symbols: Sequence[str]) -> dict[str, int]:
    """Of the functions that some code calls, the addresses of those outside the C library."""
    wanted = [symbol for symbol in symbols if symbol.startswith(_SCIPY)]
    return {symbol: _scipy_address(symbol.removeprefix(_SCIPY)) for symbol in wanted}


def _scipy_address(name: str) -> int:
    """Cython exports a capsule for each type that a function takes, named by its signature."""
    from scipy.special import cython_special

    holds, address = (
        ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((symbol, ctypes.pythonapi))
        for result, symbol in (
            (ctypes.c_int, "PyCapsule_IsValid"),
            (ctypes.c_void_p, "PyCapsule_GetPointer"),
        )
    )
    (found,) = (
        capsule
        for key, capsule in cython_special.__pyx_capi__.items()
        if key.removeprefix("__pyx_fuse_").lstrip("0123456789") == name
        and holds(capsule, _SCIPY_SIGNATURE)
    )
    return int(address(found, _SCIPY_SIGNATURE))

"""CPU definitions of NVIDIA's libdevice routines, by symbol.

The caller converts each result to the op's type. Approximate routines are computed in f64.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial, reduce
from itertools import permutations
from typing import Any

import numpy as np

from tinytriton.ir.types import F32, F64, I32, I64, U32, U64
from tinytriton.numerics import bits
from tinytriton.numerics.arithmetic import fused_multiply_add, maximum, minimum, multiply_high
from tinytriton.numerics.casts import Array, bits_of, cast
from tinytriton.numerics.functions import Function, in_f64, special
from tinytriton.numerics.rounding import MODES, converted, rounded


def _round_half_away(x: Array) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.copysign(1, x), whole)


def _sinpi(x: Array) -> Any:
    whole = np.rint(x)
    sine = np.sin(np.pi * (x - whole)) * np.where(np.fmod(whole, 2), -1, 1)
    return np.where(np.isfinite(x) & (x == whole), np.copysign(0, x), sine)


def _cospi(x: Array) -> Any:
    whole = np.rint(x)
    return np.sin(np.pi * (0.5 - np.abs(x - whole))) * np.where(np.fmod(whole, 2), -1, 1) + 0.0


def _remainder(x: Array, y: Array) -> Any:
    def one(a: float, b: float) -> float:
        return math.remainder(a, b) if b and not math.isinf(a) else math.nan

    return np.asarray(np.frompyfunc(one, 2, 1)(x, y), np.float64)


def _logb(x: Array) -> Any:
    exponent = np.where(np.isfinite(x), np.frexp(x)[1] - 1, np.abs(x))
    return np.where(x == 0, -np.inf, exponent)


def _ilogb(x: Array) -> Any:
    return np.where(np.isnan(x), -(2**31), cast(_logb(x), I32))


def _norm(*xs: Array) -> Any:
    return reduce(np.hypot, xs)


def _at_infinity(function: Function, limit: float) -> Function:
    """SciPy gives NaN for these functions at infinity."""
    return lambda *xs: np.where(
        np.isinf(xs[-1]) & np.isfinite(function(*xs[:-1], np.sign(xs[-1]))), limit, function(*xs)
    )


def _of_order(function: Function) -> Function:
    return _at_infinity(lambda n, x: np.where(n < 0, np.nan, function(n, x)), 0)


def _gamma(x: Array) -> Any:
    pole = np.where(x == 0, np.copysign(np.inf, x), np.nan)
    return np.where((x <= 0) & (x == np.floor(x)), pole, special("gamma")(x))


def _fast_divide(x: Array, y: Array) -> Any:
    """The reciprocal of a huge divisor is flushed to zero."""
    return np.where(np.abs(y) > 2.0**126, x * (0 / y), x / y)


def _rough_reciprocal(x: Array) -> Any:
    """Reads and writes only the high word of an f64."""
    high = np.uint64(0xFFFFFFFF00000000)
    return (bits_of(1 / np.asarray(bits_of(x) & high).view(np.float64)) & high).view(np.float64)


def _same_bits(dtype: type) -> Function:
    return lambda x: x.view(dtype)


def _absolute_difference(x: Array, y: Array, z: Array) -> Any:
    return bits_of(np.maximum(x, y) - np.minimum(x, y)) + bits_of(z)


def _unsigned(function: Function) -> Function:
    return lambda *operands: function(*map(bits_of, operands))


def _signed(function: Function) -> Function:
    return lambda *operands: function(*(x.view(f"i{x.dtype.itemsize}") for x in operands))


# `name` takes f64, and `namef` takes f32.
_APPROXIMATE: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "cbrt")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10")},
    **{f"a{f}": getattr(np, f"arc{f}") for f in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: special(name) for name in ("erf", "erfc", "erfcx", "erfinv", "erfcinv")},
    **{name: _at_infinity(special(name), 0) for name in ("j0", "j1", "y0", "y1")},
    "atan2": np.arctan2,
    "cospi": _cospi,
    "cyl_bessel_i0": _at_infinity(special("i0"), np.inf),
    "cyl_bessel_i1": lambda x: np.where(np.isinf(x), x, special("i1")(x)),
    "exp10": lambda x: np.power(10.0, x),
    "hypot": _norm,
    "jn": _of_order(special("jv")),
    "lgamma": lambda x: np.where(np.isinf(x), np.inf, special("gammaln")(x)),
    "log1p": np.log1p,
    "norm3d": _norm,
    "norm4d": _norm,
    "normcdf": special("ndtr"),
    "normcdfinv": special("ndtri"),
    "pow": np.float_power,
    "powi": np.float_power,
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "rhypot": lambda *xs: 1 / _norm(*xs),
    "rnorm3d": lambda *xs: 1 / _norm(*xs),
    "rnorm4d": lambda *xs: 1 / _norm(*xs),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sinpi": _sinpi,
    "tgamma": _gamma,
    "yn": _of_order(special("yn")),
}
_EXACT: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("ceil", "floor", "trunc", "rint", "sqrt", "fabs")},
    **{name: getattr(np, name) for name in ("copysign", "fmod", "ldexp", "nextafter")},
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
    "fma": fused_multiply_add,
    "fmax": maximum,
    "fmin": minimum,
    "ilogb": _ilogb,
    "llrint": lambda x: converted(x, I64, "rn"),
    "llround": lambda x: cast(_round_half_away(x), I64),
    "logb": _logb,
    "nearbyint": np.rint,
    "remainder": _remainder,
    "round": _round_half_away,
    "scalbn": np.ldexp,
}
FAST = ("sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10")
# Each has an unsigned twin, `uname`.
_INTEGER: dict[str, Function] = {
    "hadd": lambda x, y: (x & y) + ((x ^ y) >> 1),
    "rhadd": lambda x, y: (x | y) - ((x ^ y) >> 1),
    "mul24": lambda x, y: bits.low_24(x) * bits.low_24(y),
    "mulhi": multiply_high,
    "mul64hi": multiply_high,
    "sad": _absolute_difference,
}
_OTHERS: dict[str, Function] = {
    **dict.fromkeys(("abs", "llabs"), np.abs),
    **dict.fromkeys(("brev", "brevll"), bits.reverse),
    **dict.fromkeys(("clz", "clzll"), bits.count_leading_zeros),
    **dict.fromkeys(("ffs", "ffsll"), bits.find_first_set),
    **dict.fromkeys(("popc", "popcll"), bits.count_ones),
    **dict.fromkeys(("finitef", "isfinited"), np.isfinite),
    **dict.fromkeys(("isinff", "isinfd"), np.isinf),
    **dict.fromkeys(("isnanf", "isnand"), np.isnan),
    **dict.fromkeys(("signbitf", "signbitd"), np.signbit),
    **dict.fromkeys(("int_as_float", "uint_as_float"), _same_bits(np.float32)),
    "float_as_int": _same_bits(np.int32),
    "float_as_uint": _same_bits(np.uint32),
    "double_as_longlong": _same_bits(np.int64),
    "longlong_as_double": _same_bits(np.float64),
    "double2hiint": lambda x: bits_of(x) >> 32,
    "double2loint": bits_of,
    "hiloint2double": lambda hi, lo: (hi.astype(np.int64) << 32 | bits_of(lo)).view(np.float64),
    "byte_perm": lambda x, y, selector: bits.permute_bytes(x, y, selector & 0x7777),
    "fast_fdividef": _fast_divide,
    "fast_powf": in_f64(lambda x, y: np.exp2(y * np.log2(x))),
    "frsqrt_rn": in_f64(_APPROXIMATE["rsqrt"]),
    "rcp64h": _rough_reciprocal,
    "saturatef": lambda x: np.where(x > 0, np.minimum(x, 1), 0),
}
_C_TYPES = {"float": F32, "double": F64, "int": I32, "uint": U32, "ll": I64, "ull": U64}
CONVERSIONS = {
    f"{a}2{b}": (source, target)
    for (a, source), (b, target) in permutations(_C_TYPES.items(), 2)
    if "float" in (source.kind, target.kind)
}


def _routines() -> Iterator[tuple[str, Function]]:
    yield from _OTHERS.items()
    for name, function in (_EXACT | {n: in_f64(f) for n, f in _APPROXIMATE.items()}).items():
        yield from ((name, function), (f"{name}f", function))
    for name in FAST:
        yield f"fast_{name}f", in_f64(_APPROXIMATE[name])
    for name, function in _INTEGER.items():
        yield from ((name, _signed(function)), (f"u{name}", _unsigned(function)))
    for mode in MODES:
        for name in ("add", "sub", "mul", "div", "rcp", "sqrt"):
            yield from ((f"{size}{name}_{mode}", partial(rounded, name, mode)) for size in "fd")
        yield from ((f"{name}_{mode}", partial(rounded, "fma", mode)) for name in ("fma", "fmaf"))
        for stem, (source, target) in CONVERSIONS.items():
            read = {"int": _signed, "uint": _unsigned}.get(source.kind, lambda same: same)
            yield f"{stem}_{mode}", read(partial(converted, target=target, mode=mode))


ROUTINES: dict[str, Function] = {f"__nv_{name}": function for name, function in _routines()}

"""NVIDIA's libdevice, by symbol, as `numerics/libdevice.py` defines it.

The caller converts each result to the op's type.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from math import inf, nan, pi

from tinytriton.ir.types import F32, F64, I32, I64, SCALARS, Element
from tinytriton.native import arithmetic
from tinytriton.native.casts import bits_of, cast
from tinytriton.native.maths import bits
from tinytriton.native.maths.library import Function, c_function, call, in_f64, scipy_function
from tinytriton.native.maths.rounding import OPERATIONS, converted, rounded
from tinytriton.native.vectors import Vector
from tinytriton.numerics.libdevice import CONVERSIONS, FAST
from tinytriton.numerics.rounding import MODES


def _intrinsic(name: str) -> Function:
    return lambda x, *others: x.intrinsic(name, *others)


def _is_infinite(x: Vector) -> Vector:
    return x.intrinsic("fabs").equals(inf)


def _half_turns(x: Vector) -> tuple[Vector, Vector]:
    """What is left beyond the nearest whole number, and -1 to the power of that number."""
    whole = x.intrinsic("rint")
    is_even = (whole / 2).intrinsic("floor").equals(whole / 2)
    return x - whole, is_even.select(x.like(1), -1)


def _sinpi(x: Vector) -> Vector:
    rest, sign = _half_turns(x)
    return rest.equals(0).select(x * 0, c_function("sin", rest * pi) * sign)


def _cospi(x: Vector) -> Vector:
    rest, sign = _half_turns(x)
    return c_function("sin", (0.5 - rest.intrinsic("fabs")) * pi) * sign + 0.0


# Far out, these two magnify the rounding of an inner result. Each puts back what was lost.


def _normcdf(x: Vector) -> Vector:
    high, low = -0.7071067811865476, 4.833646656726457e-17  # -sqrt(1/2)
    z = x * high
    lost = x.intrinsic("fma", high, -z) + x * low
    return c_function("erfc", z) * ((z > 1) & (z < 30)).select(0.5 - z * lost, 0.5)


def _erfcx(x: Vector) -> Vector:
    lost = x.intrinsic("fma", x, -(x * x))
    return scipy_function("erfcx", x) * ((x < -1) & (x > -30)).select(1 + lost, 1)


def _norm(*xs: Vector) -> Vector:
    return reduce(partial(c_function, "hypot"), xs)


def _of_order(name: str, order: Vector, x: Vector) -> Vector:
    return (order < 0).select(nan, c_function(name, order.intrinsic("smax", 0), x))


def _signed(x: Vector) -> Vector:
    return x.view(SCALARS[f"i{x.element.bits}"])


def _reading(view: Function, function: Function) -> Function:
    return lambda *operands: function(*map(view, operands))


def _viewing(element: Element) -> Function:
    return lambda x: x.view(element)


def _high_word(x: Vector) -> Vector:
    return (bits_of(x) & -(1 << 32)).view(F64)


_IN_C = (
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1 j0 j1 ldexp "
    "lgamma log log10 log1p log2 logb pow remainder scalbn sin sinh tan tanh tgamma y0 y1"
)
_IN_SCIPY = {"erfcinv": "erfcinv", "erfinv": "erfinv", "normcdfinv": "ndtri"}
_NORMS = ("hypot", "norm3d", "norm4d")
# `name` takes fp64, and `namef` takes fp32.
_FLOAT: dict[str, Function] = {
    **{name: partial(c_function, name) for name in _IN_C.split()},
    **{name: partial(scipy_function, theirs) for name, theirs in _IN_SCIPY.items()},
    **{name: _intrinsic(name) for name in ("ceil", "floor", "trunc", "rint", "round", "nearbyint")},
    **{name: _intrinsic(name) for name in ("copysign", "fabs", "fma", "sqrt")},
    **{name: partial(_of_order, name) for name in ("jn", "yn")},
    **{name: in_f64(_norm) for name in _NORMS},
    **{f"r{name}": in_f64(lambda *xs: 1 / _norm(*xs)) for name in _NORMS},
    "cospi": in_f64(_cospi),
    "cyl_bessel_i0": lambda x: _is_infinite(x).select(inf, scipy_function("i0", x)),
    "cyl_bessel_i1": lambda x: _is_infinite(x).select(x, scipy_function("i1", x)),
    "erfcx": in_f64(_erfcx),
    "exp10": lambda x: c_function("pow", x.like(10), x),
    "fdim": lambda x, y: (x <= y).select(0, x - y),
    "fmax": arithmetic.maximum,
    "fmin": arithmetic.minimum,
    "fmod": arithmetic.remainder,
    "ilogb": lambda x: x.is_nan().select(-(2**31), cast(c_function("logb", x), I32)),
    "llrint": lambda x: converted(x, I64, "rn"),
    "llround": lambda x: cast(x.intrinsic("round"), I64),
    "nextafter": lambda x, y: call("nextafterf" if x.element is F32 else "nextafter", x, y),
    "normcdf": in_f64(_normcdf),
    "powi": lambda x, n: c_function("pow", x, cast(n, F64)),
    "rcbrt": in_f64(lambda x: 1 / c_function("cbrt", x)),
    "rsqrt": lambda x: 1 / x.intrinsic("sqrt"),
    "sinpi": in_f64(_sinpi),
}
# Each has an unsigned twin, `uname`.
_INTEGER: dict[str, Function] = {
    **dict.fromkeys(("mulhi", "mul64hi"), arithmetic.multiply_high),
    "hadd": lambda x, y: (x >> 1) + (y >> 1) + (x & y & 1),
    "rhadd": lambda x, y: (x >> 1) + (y >> 1) + ((x | y) & 1),
    "mul24": lambda x, y: (x << 8 >> 8) * (y << 8 >> 8),
    "sad": bits.add_distance,
}
_ALIKE: dict[str, Function] = {
    "abs llabs": arithmetic.absolute,
    "brev brevll": bits.reverse,
    "byte_perm": lambda x, y, selector: bits.permute_bytes(x, y, selector & 0x7777),
    "clz clzll": bits.count_leading_zeros,
    "double2hiint": lambda x: bits_of(x) >> 32,
    "double2loint double_as_longlong float_as_int float_as_uint": bits_of,
    "fast_fdividef": lambda x, y: (y.intrinsic("fabs") > 2.0**126).select(x * (0 / y), x / y),
    "fast_powf": in_f64(lambda x, y: c_function("exp2", y * c_function("log2", x))),
    "ffs ffsll": lambda x: x.equals(0).select(0, x.intrinsic("cttz", flag=False) + 1),
    "finitef isfinited": lambda x: x.intrinsic("fabs") < inf,
    "frsqrt_rn": in_f64(_FLOAT["rsqrt"]),
    "hiloint2double": lambda high, low: bits.concatenate(high, low).view(F64),
    "int_as_float uint_as_float": _viewing(F32),
    "isinff isinfd": _is_infinite,
    "isnanf isnand": Vector.is_nan,
    "longlong_as_double": _viewing(F64),
    "popc popcll": bits.count_ones,
    "rcp64h": lambda x: _high_word(1 / _high_word(x)),
    "saturatef": lambda x: (x > 0).select((x < 1).select(x, 1), 0),
    "signbitf signbitd": lambda x: _signed(x) < 0,
}


def _routines() -> Iterator[tuple[str, Function]]:
    yield from ((name, function) for names, function in _ALIKE.items() for name in names.split())
    yield from ((name + size, function) for name, function in _FLOAT.items() for size in ("", "f"))
    yield from ((f"fast_{name}f", _FLOAT[name]) for name in FAST)
    for name, function in _INTEGER.items():
        yield from ((name, _reading(_signed, function)), (f"u{name}", _reading(bits_of, function)))
    for mode in MODES:
        for name in OPERATIONS:
            stems = ("fma", "fmaf") if name == "fma" else (f"f{name}", f"d{name}")
            yield from ((f"{stem}_{mode}", partial(rounded, name, mode)) for stem in stems)
        for stem, (source, target) in CONVERSIONS.items():
            convert = partial(converted, target=target, mode=mode)
            yield f"{stem}_{mode}", _reading(_viewing(source), convert)


ROUTINES: dict[str, Function] = {f"__nv_{name}": function for name, function in _routines()}

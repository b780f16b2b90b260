"""NVIDIA's libdevice: each function picks a routine by its arguments' dtypes.

A form is spelled `"fi>f"`: one letter per argument, and one for the result.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tinytriton.language import dtypes
from tinytriton.language.custom import extern_elementwise
from tinytriton.language.operators import truth
from tinytriton.language.tiles import tensor

_LETTERS = {
    "f": dtypes.float32, "d": dtypes.float64,
    "i": dtypes.int32, "u": dtypes.uint32, "l": dtypes.int64, "U": dtypes.uint64,
}  # fmt: skip

# Routines of C's math library. `x` is fp64 in `name`, and fp32 in `namef`.
_C_MATH = {
    "x>x": "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 "
    "erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 floor j0 j1 lgamma log log10 log1p log2 "
    "logb nearbyint normcdf normcdfinv rcbrt rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma "
    "trunc y0 y1",
    "xx>x": "atan2 copysign fdim fmod hypot nextafter pow remainder rhypot",
    "xxx>x": "fma norm3d rnorm3d",
    "xxxx>x": "norm4d rnorm4d",
    "xi>x": "ldexp scalbn",
    "ix>x": "jn yn",
    "x>i": "ilogb",
    "x>l": "llrint llround",
}
# Routines with one form, and the function's own name.
_SINGLE = {
    "f>f": "saturatef fast_sinf fast_cosf fast_tanf fast_logf fast_log2f fast_log10f fast_expf "
    "fast_exp10f",
    "ff>f": "fast_powf",
    "d>d": "rcp64h",
    "iii>i": "byte_perm",
    "ii>d": "hiloint2double",
    "d>i": "double2loint double2hiint isfinited",
    "f>i": "float_as_int float_as_uint finitef",
    "i>f": "int_as_float",
    "u>f": "uint_as_float",
    "l>d": "longlong_as_double",
    "d>l": "double_as_longlong",
    "i>d": "int2double_rn",
    "u>d": "uint2double_rn",
}
_IRREGULAR = {
    "abs": {"i>i": "abs", "l>l": "llabs", "f>f": "fabsf", "d>d": "fabs"},
    "brev": {"i>i": "brev", "l>l": "brevll"},
    "fast_dividef": {"ff>f": "fast_fdividef"},
    "fast_tanhf": {"f>f": "tanhf"},
    "mulhi": {"ii>i": "mulhi", "uu>u": "umulhi", "ll>l": "mul64hi", "UU>U": "umul64hi"},
    "pow": {"fi>f": "powif", "di>d": "powi"},
    "rsqrt_rn": {"f>f": "frsqrt_rn"},
    "sad": {"iiu>i": "sad", "uuu>u": "usad"},
    **{name: {"i>i": name, "l>i": f"{name}ll"} for name in ("clz", "ffs", "popc")},
    **{name: {"ii>i": name, "uu>u": f"u{name}"} for name in ("hadd", "rhadd", "mul24")},
    **{name: {"f>i": f"{name}f", "d>i": f"{name}d"} for name in ("isinf", "isnan", "signbit")},
}
# Conversions that come in four roundings. Triton types their unsigned results as signed.
_CONVERSIONS = {
    "d>f": "double2float",
    "d>i": "double2int double2uint",
    "d>l": "double2ll double2ull",
    "f>i": "float2int float2uint",
    "f>l": "float2ll float2ull",
    "i>f": "int2float",
    "u>f": "uint2float",
    "l>f": "ll2float",
    "U>f": "ull2float",
    "l>d": "ll2double",
    "U>d": "ull2double",
}
_PREDICATES = ("finitef", "isfinited", "isinf", "isnan")


def _rows(table: dict[str, str]) -> Iterator[tuple[str, str]]:
    return ((name, form) for form, names in table.items() for name in names.split())


def _routines() -> Iterator[tuple[str, str, str]]:
    """Each routine's function, form and symbol."""
    for name, forms in _IRREGULAR.items():
        yield from ((name, form, symbol) for form, symbol in forms.items())
    for name, form in _rows(_C_MATH):
        yield name, form.replace("x", "f"), f"{name}f"
        yield name, form.replace("x", "d"), name
    yield from ((name, form, name) for name, form in _rows(_SINGLE))
    for mode in ("rn", "rz", "rd", "ru"):
        yield from (
            (f"{name}_{mode}", form, f"{name}_{mode}") for name, form in _rows(_CONVERSIONS)
        )
        yield f"fma_{mode}", "fff>f", f"fmaf_{mode}"
        yield f"fma_{mode}", "ddd>d", f"fma_{mode}"
        for name, form in _rows({"xx>x": "add sub mul div", "x>x": "rcp sqrt"}):
            yield from ((f"{name}_{mode}", form.replace("x", x), f"{x}{name}_{mode}") for x in "fd")


def _function(name: str) -> Callable[..., tensor]:
    overloads = OVERLOADS[name]
    kind, count = inspect.Parameter.POSITIONAL_OR_KEYWORD, len(next(iter(overloads)))
    signature = inspect.Signature([inspect.Parameter(f"arg{i}", kind) for i in range(count)])

    def function(*args: Any, _semantic: Any = None, **kwargs: Any) -> tensor:
        result = extern_elementwise("", "", signature.bind(*args, **kwargs).args, overloads, True)
        return truth(result) if name in _PREDICATES else result

    function.__name__ = function.__qualname__ = name
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


OVERLOADS: dict[str, dict[tuple[dtypes.dtype, ...], tuple[str, dtypes.dtype]]] = {}
for _name, _form, _symbol in _routines():
    _types = tuple(_LETTERS[letter] for letter in _form[:-2])
    OVERLOADS.setdefault(_name, {})[_types] = f"__nv_{_symbol}", _LETTERS[_form[-1]]

__all__ = sorted(OVERLOADS)


def __getattr__(name: str) -> Callable[..., Any]:
    """Functions are made on first use, to keep importing quick."""
    if name not in OVERLOADS:
        raise AttributeError(f"libdevice has no function {name}")
    return globals().setdefault(name, _function(name))  # type: ignore[no-any-return]


def __dir__() -> list[str]:
    return __all__

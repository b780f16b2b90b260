"""The `math` op as machine code, against its definition in `numerics`."""

import re
from collections import defaultdict

import numpy as np
import pytest
from vector_support import PLAIN_CPU, Loop, assert_close, operands

from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.ir.tile_ops import MATH_FUNCTIONS
from tinytriton.ir.types import F32, F64, I32, SCALARS, Type
from tinytriton.language.extra.libdevice import OVERLOADS
from tinytriton.native.maths import call_function, libdevice
from tinytriton.native.maths.polynomials import POLYNOMIALS
from tinytriton.numerics import evaluate
from tinytriton.numerics import libdevice as definitions
from tinytriton.options import Context

TINY = 2.0**-126


def math_op(function, element=F32):
    return Op("math", (), [Type(element)], {"function": function})


def loop_of(ops, elements, *shape, context=None):
    context = context or Context()
    return Loop(lambda *xs: [call_function(op, xs, context) for op in ops], elements, *shape)


def bound(name, x, y=1):
    """In ulp: the spec's, or the CUDA programming guide's for libdevice."""
    if name in ("exp", "__nv_fast_expf", "__nv_fast_exp10f"):
        return 2 + np.abs(x) * (2.97 if "10" in name else 1.16)
    if name == "__nv_fast_powf":  # exp2(y * log2(x))
        return 3 + 3 * np.abs(y * np.log2(x))
    return 4 if "tanf" in name else 1 if re.search("_(log|log2|log1p|expm1|powi?)f", name) else 2


@pytest.mark.parametrize("name", POLYNOMIALS)
@np.errstate(all="ignore")
def test_polynomials(name):
    elements = [F32, I32] if "powi" in name else [F32, F32] if "pow" in name else [F32]
    xs, op = operands(elements, 1 << 16), math_op(name)
    limits = np.float32([88.72284, 128, 38.53184, -87.33655, -126, 2**20, np.pi, np.pi / 2])
    xs[0][-24:] = np.concatenate([np.nextafter(limits, to) for to in (0, limits, 2 * limits)])
    if name == "__nv_fast_powf":  # log2 of the greatest number rounds to 128
        xs[0][xs[0] == np.finfo(np.float32).max] = 1e38
    wide = [x.astype(np.float64) if x.dtype == np.float32 else x for x in xs]
    expected = evaluate(op, wide).astype(np.float32)
    flushes = re.search(r"exp(2|10)?f?$|fast_pow", name)
    (lanes,) = loop_of([op], elements)(*xs)
    for actual in lanes, *loop_of([op], elements, PLAIN_CPU, 4)(*xs):
        assert_close(actual, expected, xs, name, bound(name, *xs), TINY if flushes else 0)
    assert_close(*loop_of([op], elements, "host", 1)(*xs), lanes, xs, f"scalar {name}")


@pytest.mark.parametrize("name", ["exp", "exp2", "__nv_expf", "__nv_exp10f"])
def test_a_power_of_a_negative_number_is_at_most_1_and_never_subnormal(name):
    x = -np.concatenate([np.geomspace(1e-12, 200, 1 << 16), [0, 1e30, np.inf]]).astype(np.float32)
    (y,) = loop_of([math_op(name)], [F32])(x)
    assert ((y == 0) | (y >= TINY) & (y <= 1)).all()
    assert y[[0, -3, -2, -1]].tolist() == [1, 1, 0, 0]


def test_whole_powers_are_exact():
    x, y = (grid.ravel().astype(np.float32) for grid in np.mgrid[-15:16, 0:7])
    (powers,) = loop_of([math_op("__nv_powf")], [F32, F32])(x, y)
    assert powers.tolist() == (x.astype(int) ** y.astype(int)).tolist()


def by_signature():
    def element(dtype):
        return SCALARS[dtype.name.replace("uint", "u").replace("int", "i").replace("fp", "f")]

    groups = defaultdict(list)
    for overloads in OVERLOADS.values():
        for types, (symbol, result) in overloads.items():
            groups[tuple(map(element, types))].append(math_op(symbol, element(result)))
    for each in (F32, F64):
        groups[each,] += [math_op(name, each) for name in MATH_FUNCTIONS]
    return groups


SIGNATURES = by_signature()
EXACT = re.compile(
    r"_r[nzdu]$|_(ceil|floor|trunc|rint|round|nearbyint|sqrt|fabs|copysign|fmod|ldexp|scalbn|"
    r"nextafter|fdim|fma|logb|remainder|saturate|fast_fdivide|rcp64h|\w+_as_\w+|hiloint2double)f?$"
)


def between_libraries(name, dtype):
    """In ulp, and as a difference: how far C may be from NumPy and SciPy."""
    single = dtype == np.float32
    if re.search(r"_[jy][01n]f?$", name):  # near their zeros, and far out, only a difference counts
        return 16, 1e-7 if single else 1e-9
    if re.search("_(erfcx?|normcdf|lgamma)$", name):  # SciPy loses digits; see the next test
        return 2048, 1e-300
    return 0 if EXACT.search(name) else 1 if single else 8, 0


def test_every_routine_is_defined():
    assert libdevice.ROUTINES.keys() == definitions.ROUTINES.keys()


@pytest.mark.parametrize(("cpu", "width"), [("host", 4), (PLAIN_CPU, 1)])
@pytest.mark.parametrize("elements", SIGNATURES, ids=str)
@np.errstate(all="ignore")
def test_routines_without_polynomials(elements, cpu, width):
    ops, xs = SIGNATURES[elements], operands(elements, 200)
    if elements[0] is I32 and elements[-1].kind == "float":  # Bessel functions of an order
        xs[0] = np.fmod(xs[0], 8)
    context = Context().without("vector-math")
    for op, actual in zip(
        ops, loop_of(ops, elements, cpu, width, context=context)(*xs), strict=True
    ):
        name = op.attrs["function"]
        expected = evaluate(op, xs)
        if name.endswith("gamma"):  # SciPy overflows at subnormals, and loses the sign of a zero
            expected = np.where(np.abs(xs[0]) == 5e-324, actual, expected)
            actual, expected = actual + 0, expected + 0
        assert_close(actual, expected, xs, name, *between_libraries(name, actual.dtype))
    assert not context.remarks


@pytest.mark.parametrize(
    ("name", "x", "expected"),  # from mpmath, with 200 bits
    [
        ("erfc", 20.9, 5.328567006980869e-192),
        ("erfcx", -20.9, 1.0120515534289194e190),
        ("normcdf", -30.1, 2.4226672179857586e-199),
        ("lgamma", 1.015, -0.008474518662441477),
        ("lgamma", 5e-324, 744.4400719213812),
        ("j0", 10000000000.5, 5.589575448448584e-06),
    ],
)
def test_fp64_where_scipy_is_not_exact_enough_to_judge(name, x, expected):
    xs = [np.array([x])]
    (actual,) = loop_of([math_op(f"__nv_{name}", F64)], [F64])(*xs)
    assert_close(actual, np.array([expected]), xs, name, 4)


@pytest.mark.parametrize("cpu", ["avx512", "aarch64"])
def test_other_processors(cpu):
    names = ("exp", "sin", "__nv_log1pf", "__nv_fsqrt_ru", "__nv_roundf", "__nv_erfinvf")
    assert not loop_of([math_op(name) for name in names], [F32], cpu).helpers()


def test_a_polynomial_is_remarked_on_and_calls_nothing():
    context = Context()
    assert "call" not in loop_of([math_op("exp")], [F32], "avx2", context=context).assembly()
    assert [(each.optimisation, each.applied) for each in context.remarks] == [
        ("vector-math", True)
    ]


def test_an_unknown_symbol_is_refused_by_name():
    with pytest.raises(KernelError, match="my_function") as caught:
        loop_of([math_op("my_function")], [F32])
    assert (caught.value.phase, caught.value.kind) == ("compile", "unsupported")

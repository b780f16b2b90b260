"""Casts and exact arithmetic as machine code, against their definitions in `numerics`."""

import numpy as np
import pytest
from vector_support import Loop, assert_close, every_shape, operands

from tinytriton.ir.core import Op
from tinytriton.ir.tile_ops import COMPARISONS
from tinytriton.ir.types import BF16, F8E4, F8E5, F16, F32, F64, I1, SCALARS, U64, Type
from tinytriton.native import arithmetic
from tinytriton.native.casts import cast
from tinytriton.numerics import convert, evaluate, numpy_dtype
from tinytriton.numerics.casts import bits_of

FLOATS = (F8E4, F8E5, F16, BF16, F32, F64)
INTEGERS = [each for each in SCALARS.values() if each.kind in ("int", "uint")]


def casts_of(source):
    return [(target, None) for target in SCALARS.values()] + [
        (target, "rtz") for target in FLOATS if source in FLOATS and target.bits < source.bits
    ]


def cast_loop(source, *shape):
    return Loop(lambda x: [cast(x, *each) for each in casts_of(source)], [source], *shape)


@np.errstate(all="ignore")
def values_to_cast(source):
    """Every value of a narrow type. Of a wide one, those around the ties of the other types."""
    dtype = numpy_dtype(source)
    if source.bits in (8, 16):
        return np.arange(1 << source.bits, dtype=f"u{source.bytes}").view(dtype)
    (others,) = operands([source], 4096)
    if source is I1:
        return others
    if source in FLOATS:
        short = (np.arange(1 << 12, dtype=np.uint32) << 20).view(np.float32)
        ties = np.outer(short, [1, 1 + 2.0**-8, 1 + 2.0**-11, 1 + 3 * 2.0**-11, 1 + 2.0**-24])
    else:
        tops = [2**63 + (odd << 63 - kept) for kept in (3, 4, 8, 11, 24, 53) for odd in (1, 3)]
        ties = np.array(tops, np.uint64)[:, None] >> np.arange(64, dtype=np.uint64)
        ties = np.concatenate([ties, -ties])
    words = bits_of(ties.astype(dtype).ravel())
    return np.concatenate([bits_of(others), words - 1, words, words + 1]).view(dtype)


@every_shape
@pytest.mark.parametrize("source", SCALARS.values(), ids=str)
def test_casts(source, cpu, width):
    x = values_to_cast(source)
    for each, actual in zip(casts_of(source), cast_loop(source, cpu, width)(x), strict=True):
        assert_close(actual, convert(x, source, *each), [x], f"to {each}")


def ops_of(element):
    """The name, number of operands and attributes of each."""
    binary = ["add", "sub", "mul", "div", "rem", "min", "max", *COMPARISONS]
    binary += [] if element in FLOATS else ["mulhi", "shl", "shr", "and", "or", "xor"]
    with_nan = [(name, 2, {"nan": True}) for name in ("min", "max") if element in FLOATS]
    return [(name, 2, {}) for name in binary] + [
        ("neg", 1, {}),
        ("abs", 1, {}),
        ("fma", 3, {}),
        *with_nan,
    ]


FUNCTIONS = arithmetic.PLAIN_OPS | {"min": arithmetic.minimum, "max": arithmetic.maximum}


def op_loop(element, *shape):
    def every_op(*xs):
        return [FUNCTIONS[name](*xs[:count], **attrs) for name, count, attrs in ops_of(element)]

    return Loop(every_op, [element] * 3, *shape)


@every_shape
@pytest.mark.parametrize("element", [*INTEGERS, F16, BF16, F32, F64], ids=str)
def test_arithmetic(element, cpu, width):
    xs = operands([element] * 3, 8192)
    results = op_loop(element, cpu, width)(*xs)
    for (name, count, attrs), actual in zip(ops_of(element), results, strict=True):
        expected = evaluate(Op(name, (), [Type(element)], attrs), xs[:count])
        assert_close(actual, expected, xs[:count], name)


@pytest.mark.parametrize("element", [F16, BF16], ids=str)
def test_a_narrow_fma_rounds_once_at_every_scale(element):
    xs = operands([element] * 3, 1 << 19)
    (actual,) = Loop(lambda *xs: [arithmetic.fused_multiply_add(*xs)], [element] * 3)(*xs)
    assert_close(actual, evaluate(Op("fma", (), [Type(element)]), xs), xs, "fma")


@pytest.mark.parametrize("element", INTEGERS, ids=str)
def test_division_at_and_beside_whole_quotients(element):
    a, b = operands([element] * 2, 1 << 16)
    whole = a - evaluate(Op("rem", (), [Type(element)]), [a, b])
    xs = [np.concatenate([whole - 1, whole, whole + 1]), np.tile(b, 3)]
    (actual,) = Loop(lambda a, b: [arithmetic.divide(a, b)], [element] * 2)(*xs)
    assert_close(actual, evaluate(Op("div", (), [Type(element)]), xs), xs, "div")


def test_division_of_what_is_known_not_to_be_negative():
    def both(x):
        return [FUNCTIONS[name](x, x.like(7), non_negative=True) for name in ("div", "rem")]

    x = np.int32([0, 6, 7, 50, 2**31 - 1])
    np.testing.assert_array_equal(Loop(both, [SCALARS["i32"]])(x), np.divmod(x, 7))


@pytest.mark.parametrize("element", [SCALARS["i32"], U64, F32], ids=str)
def test_constant_operands(element):
    numbers = (0.0, -0.0, np.nan, -np.inf) if element is F32 else (0, -1, 7, 64)
    names = ("min", "max") if element is F32 else ("div", "rem")
    cases = [(name, n, order) for name in names for n in numbers for order in (1, -1)]
    loop = Loop(
        lambda x: [FUNCTIONS[f](*[x, x.like(n)][::k]) for f, n, k in cases], [element], "host", 4
    )
    (x,) = operands([element], 256)
    for (name, n, order), actual in zip(cases, loop(x), strict=True):
        xs = [x, np.full(len(x), n).astype(x.dtype)][::order]
        assert_close(actual, evaluate(Op(name, (), [Type(element)]), xs), xs, name)


@pytest.mark.parametrize("cpu", ["sse4", "avx2", "avx512", "aarch64"])
@pytest.mark.parametrize("width", [1, 4])
def test_no_helper_from_a_compiler_library_is_needed(cpu, width):
    for element in (F16, BF16, F64, U64):
        assert not cast_loop(element, cpu, width).helpers()
    for element in (F16, U64):
        assert not op_loop(element, cpu, width).helpers()

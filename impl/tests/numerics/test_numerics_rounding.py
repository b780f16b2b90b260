"""Ops that must round once, against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from tinytriton.ir.core import Op
from tinytriton.ir.types import BF16, F16, F32, F64, I64, Type
from tinytriton.numerics import convert, evaluate, numpy_dtype


def assert_nearest(results, exact):
    bits = results.view(f"u{results.itemsize}")
    for wanted, word in zip(exact, bits, strict=True):
        around = np.array([word, word - 1, word + 1], bits.dtype).view(results.dtype)
        own, *others = (abs(Fraction(float(x)) - wanted) for x in around)
        assert own < min(others) or (own == min(others) and word % 2 == 0)


@pytest.mark.parametrize("element", [F16, BF16, F32, F64])
def test_fma_rounds_once(element):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 2, (2, 300)).astype(numpy_dtype(element))
    c = (rng.uniform(0.5, 1, 300) * 2.0 ** rng.integers(-12, 0, 300)).astype(a.dtype)
    exact = [
        Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        for x, y, z in zip(a, b, c, strict=True)
    ]
    assert_nearest(evaluate(Op("fma", (), [Type(element)]), [a, b, c]), exact)


def test_a_value_just_past_a_tie_is_not_rounded_twice():
    doubles = 1 + np.arange(1, 20, 2) * 2.0**-8 + 2.0**-40
    assert_nearest(convert(doubles, F64, BF16), list(map(Fraction, doubles)))
    integers = np.arange(257, 277, 2) * 2**54 + 1
    assert_nearest(convert(integers, I64, BF16), integers.tolist())

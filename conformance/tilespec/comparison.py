"""Judging one output against its expectation, and saying how it differs."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

from tilespec.dtypes import Array, bits, is_float
from tilespec.instances import Allowance, Expectation

FILL_BYTE = 0xA5
SHOWN = 5


def wrong_elements(actual: Array, expect: Array, allowance: Allowance | None) -> Array:
    """Where `actual` fails to match. NaN matches only NaN, and an infinity only itself."""
    wrong = np.asarray(bits(actual) != bits(expect))
    if not wrong.any():
        return wrong
    with np.errstate(all="ignore"):
        got, wanted = _wide(actual), _wide(expect)
        wrong &= ~(np.isnan(got) & np.isnan(wanted))
        if allowance is not None:
            allowed = allowance.atol + allowance.rtol * np.abs(wanted)
            if np.any(allowance.ulp):
                allowed = allowed + allowance.ulp * _spacing(wanted, expect.dtype)
            close = np.abs(got - wanted) <= allowed
            wrong &= ~(close & np.isfinite(got) & np.isfinite(wanted))
    return wrong


def poison(expectation: Expectation) -> Array:
    """Starting values for a pure output, each of which would fail its comparison."""
    dtype, expect = expectation.dtype, expectation.expect
    pattern = int.from_bytes(bytes([FILL_BYTE]) * dtype.itemsize)
    if is_float(dtype):  # a NaN, with a payload that no instruction produces where there is room
        pattern |= 2 ** (8 * dtype.itemsize) - 2 ** (ml_dtypes.finfo(dtype).nmant - 1)
        pattern = 0xFF if dtype.itemsize == 1 else pattern
    values = np.full(expectation.shape, pattern, f"u{dtype.itemsize}").view(dtype)
    if expect is not None:
        passes = ~wrong_elements(values, expect, expectation.allowance)
        if is_float(dtype):
            values[passes] = -85
        else:  # half the type's range away
            bits(values)[passes] = bits(expect)[passes] ^ (1 << (8 * dtype.itemsize - 1))
    return values


def describe_mismatch(
    name: str, actual: Array, before: Array, expectation: Expectation
) -> str | None:
    """None if the output is right where its mask is true. `before` is what it started as."""
    expect = expectation.expect
    assert expect is not None
    wrong = wrong_elements(actual, expect, expectation.allowance) & expectation.mask
    if not wrong.any():
        return None
    unwritten = wrong & (bits(actual) == bits(before))
    head = f"{name}: {wrong.sum()} of {expectation.mask.sum()} elements differ"
    lines = [head + (f", {unwritten.sum()} never written" if unwritten.any() else "")]
    for index in first_indices(wrong):
        got = "never written" if unwritten[index] else f"got {show_element(actual, index)}"
        lines.append(f"  {name}{list(index)}: expected {show_element(expect, index)}, {got}")
    if not unwritten.any():
        live = expectation.mask & wrong_elements(actual, expect, None)
        lines.append(f"  {_passing_tolerance(actual[live], expect[live])}")
    return "\n".join(lines)


def first_indices(where: Array) -> list[tuple[int, ...]]:
    flat = np.flatnonzero(where)[:SHOWN]
    return [tuple(map(int, np.unravel_index(position, where.shape))) for position in flat]


def show_element(array: Array, index: tuple[int, ...]) -> str:
    if array.dtype == np.bool_ and bits(array)[index] > 1:
        return f"the byte {bits(array)[index]}"
    return str(array[index])


def _wide(array: Array) -> Array:
    if is_float(array.dtype):
        return array.astype(np.float64)
    return (bits(array) if array.dtype == np.bool_ else array).astype(np.longdouble)


def _spacing(values: Array, dtype: np.dtype[Any]) -> Any:
    if not is_float(dtype):
        return 1
    info = ml_dtypes.finfo(dtype)
    _, exponent = np.frexp(np.maximum(np.abs(values), float(info.smallest_normal)))
    return np.ldexp(1.0, exponent - 1 - info.nmant)


def _passing_tolerance(actual: Array, expect: Array) -> str:
    with np.errstate(all="ignore"):
        got, wanted = _wide(actual), _wide(expect)
        error = np.abs(got - wanted)
        if not np.isfinite(error).all():
            return "no tolerance would have passed: a NaN or an infinity differs"
        options = {
            "ulp": np.max(error / _spacing(wanted, expect.dtype)),
            "atol": np.max(error),
            "rtol": np.max(np.where(error == 0, 0, error / np.abs(wanted))),
        }
    passing = [f"{{{key}: {_rounded_up(v)}}}" for key, v in options.items() if np.isfinite(v)]
    return f"tolerance that would have passed: {' or '.join(passing)}"


def _rounded_up(value: float) -> str:
    text = f"{float(value):.3g}"
    return text if float(text) >= value else f"{float(value) * 1.005:.3g}"

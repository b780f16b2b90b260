"""Sorting networks, and histograms."""

from __future__ import annotations

from typing import Any

from tinytriton.language import dtypes, reductions
from tinytriton.language.checks import (
    as_axis,
    as_flag,
    as_int,
    as_shape,
    as_tensor,
    is_power_of_two,
)
from tinytriton.language.conversion import bitcast, cast, with_shape
from tinytriton.language.math import maximum, minimum
from tinytriton.language.memory import as_mask, fitted
from tinytriton.language.operators import where
from tinytriton.language.shapes import positions
from tinytriton.language.tiles import emit, tensor
from tinytriton.language.tracing import error


def _flip_negatives(words: tensor) -> tensor:
    """Maps a float's bits to an integer of the same order, and back."""
    bits = words.element.bits
    return words ^ (words >> bits - 1 & (1 << bits - 1) - 1)


def _to_keys(x: tensor, descending: bool) -> tensor:
    """Rows of integers whose ascending order is the one wanted. NaN sorts as the largest."""
    if x.dtype.is_floating():
        words = bitcast(x, dtypes.get_int_dtype(x.element.bits, signed=True))
        if not x.dtype.is_fp8():
            words = where(x == x, words, words & words.dtype.get_int_max_value())
        x = _flip_negatives(words)
    x = cast(x, dtypes.int32) if x.element.bits < 32 else x
    return with_shape(~x if descending else x, (x.numel // x.shape[-1], x.shape[-1]))


def _from_keys(keys: tensor, model: tensor, descending: bool) -> tensor:
    keys = with_shape(~keys if descending else keys, (*model.shape[:-1], keys.shape[-1]))
    if not model.dtype.is_floating():
        return cast(keys, model.dtype)
    words = cast(keys, dtypes.get_int_dtype(model.element.bits, signed=True))
    return bitcast(_flip_negatives(words), model.dtype)


def _pairs(keys: tensor, distance: int) -> tensor:
    """Puts elements that are `distance` apart on axis 1."""
    return with_shape(keys, (keys.numel // (2 * distance), 2, distance))


def _merge(keys: tensor, run: int) -> tensor:
    """Sorts each bitonic run upward."""
    shape = keys.shape
    for bit in reversed(range(run.bit_length() - 1)):
        keys = _pairs(keys, 1 << bit)
        partner = keys ^ reductions.xor_sum(keys, 1, keep_dims=True)
        keys = where(positions(keys.shape, 1) == 0, minimum(keys, partner), maximum(keys, partner))
    return with_shape(keys, shape)


def _merge_alternately(keys: tensor, run: int) -> tensor:
    """Sorts bitonic runs upward and downward in turn, so that each two make a bitonic run."""
    if run == keys.shape[1]:
        return _merge(keys, run)
    downward = -cast(positions(keys.shape, 1) & run != 0, keys.dtype)
    return _merge(keys ^ downward, run) ^ downward


def _last_axis(x: Any, dim: Any, clause: str) -> tensor:
    tile = as_tensor(x, "what is sorted")
    rank = len(tile.shape)
    if as_axis(-1 if dim is None else dim, rank, "dim", clause) != rank - 1:
        message = f"only the last axis can be sorted, not axis {dim} of {tile}"
        raise error("shape", message, clause, "move it there with tl.permute")
    return tile


def _first_sorted(x: tensor, count: int, descending: bool) -> tensor:
    keys = _to_keys(x, descending)
    for bit in range(1, count.bit_length()):
        keys = _merge_alternately(keys, 1 << bit)
    while keys.shape[1] > count:
        # Of an upward and a downward run, the smaller half is their elementwise minimum.
        smaller = reductions.reduce(_pairs(keys, count), 1, minimum)
        keys = _merge_alternately(with_shape(smaller, (keys.shape[0], keys.shape[1] // 2)), count)
    return _from_keys(keys, x, descending)


def sort(x: Any, dim: Any = None, descending: Any = False) -> Any:
    """Sorts along the last axis."""
    x = _last_axis(x, dim, "sort.values")
    return _first_sorted(x, x.shape[-1], as_flag(descending, "descending"))


def topk(x: Any, k: Any, dim: Any = None, descending: Any = True) -> Any:
    """The first `k` of `sort`. Types widen as in `max`."""
    x, k = _last_axis(x, dim, "sort.topk"), as_int(k, "k")
    if not is_power_of_two(k) or k > x.shape[-1]:
        message = f"k must be a power of two up to {x.shape[-1]}, not {k}"
        raise error("shape", message, "sort.topk")
    x = reductions.widened(x) if k < x.shape[-1] else x
    return _first_sorted(x, k, as_flag(descending, "descending"))


def bitonic_merge(x: Any, dim: Any = None, descending: Any = False) -> Any:
    """Sorts rows that rise and then fall, or fall and then rise."""
    x, descending = _last_axis(x, dim, "sort.merge"), as_flag(descending, "descending")
    return _from_keys(_merge(_to_keys(x, descending), x.shape[-1]), x, descending)


def histogram(input: Any, num_bins: Any, mask: Any = None) -> Any:
    """How many elements equal 0, 1, ..., num_bins - 1. Others are not counted."""
    x, (bins,) = as_tensor(input, "what is counted"), as_shape(as_int(num_bins, "num_bins"))
    if len(x.shape) != 1:
        raise error("shape", f"tl.histogram takes a vector, not {x}", "histogram.counts")
    if not x.dtype.is_int():
        raise error("type", f"tl.histogram counts integers, not {x}", "histogram.counts")
    if x.element.bits > 32:
        x = where((x >= 0) & (x < bins), x, bins)
    x = cast(x, dtypes.int32)
    if mask is not None:
        test = as_mask(mask, "histogram.counts")
        x = where(fitted(test, dtypes.int1, x.shape, "the mask", "histogram.counts"), x, -1)
    return emit("histogram", (x,), dtypes.int32, (bins,))

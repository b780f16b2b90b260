"""Descriptors of an array whose rows fall into slices, with each access kept inside its slice.

A descriptor checks only an axis's two ends. So the rows are indexed such that the slice's end falls
on the end of the axis, and two added axes move the address back to where those rows really are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytriton.language import public as tl
from tinytriton.runtime.errors import launch_error
from tinytriton.runtime.jit import jit
from tinytriton.runtime.tensor_descriptor import TensorDescriptor

__all__ = [
    "atomic_add_ragged",
    "create_ragged_descriptor",
    "load_ragged",
    "store_ragged",
    "to_ragged_indices",
]

_ROWS = tl.constexpr(1 << 30)


def create_ragged_descriptor(
    T: Any, block_shape: Sequence[int], ragged_dim: int = 0
) -> TensorDescriptor:
    """For an array of two or three axes. `ragged_dim` is any but the last."""
    plain, rank = TensorDescriptor.from_tensor(T, block_shape), len(T.shape)
    axis, rows = ragged_dim + rank * (ragged_dim < 0), _ROWS.value
    if rank > 3 or not 0 <= axis < rank - 1 or plain.shape[axis] > rows:
        message = f"axis {ragged_dim} of an array of shape {list(T.shape)} cannot be ragged"
        hint = "it needs two or three axes, and the ragged one is not the last, nor over 2**30"
        raise launch_error(message, None, hint)
    shape, step = [*plain.shape[:axis], rows, *plain.shape[axis + 1 :]], plain.strides[axis]
    strides = [-rows * step, step, *plain.strides]
    return TensorDescriptor(T, [2, rows + 1, *shape], strides, [1, 1, *block_shape])


@jit
def to_ragged_indices(slice_off: Any, slice_size: Any, row: Any) -> Any:
    """The offsets along the two added axes, and along the ragged one."""
    return 1, slice_off + slice_size, _ROWS - slice_size + row


@jit
def _offsets(slice_off: Any, slice_size: Any, coords: Any, axis: Any) -> Any:
    back, end, row = to_ragged_indices(slice_off, slice_size, coords[axis])
    return (back, end) + coords[:axis] + (row,) + coords[axis + 1 :]  # noqa: RUF005


@jit
def load_ragged(TMA: Any, slice_off: Any, slice_size: Any, coords: Any, ragged_dim: Any = 0) -> Any:
    """A block of the `slice_size` rows from `slice_off`, with zeros past their end."""
    block = TMA.load(_offsets(slice_off, slice_size, coords, ragged_dim))
    return block.reshape(block.shape[2:])


@jit
def store_ragged(
    TMA: Any, slice_off: Any, slice_size: Any, coords: Any, data: Any, ragged_dim: Any = 0
) -> None:
    TMA.store(_offsets(slice_off, slice_size, coords, ragged_dim), data[None, None])


@jit
def atomic_add_ragged(
    TMA: Any, slice_off: Any, slice_size: Any, coords: Any, data: Any, ragged_dim: Any = 0
) -> None:
    TMA.atomic_add(_offsets(slice_off, slice_size, coords, ragged_dim), data[None, None])

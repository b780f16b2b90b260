"""Block pointers and tensor descriptors: a box in a strided array.

Both expand to plain loads and stores with a mask, and a loop carries only their offsets.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tinytriton.ir.core import constant_of
from tinytriton.ir.types import I1
from tinytriton.language import atomics, dtypes, memory
from tinytriton.language.checks import (
    as_choice,
    as_int,
    as_shape,
    as_tensor,
    as_tuple,
    describe,
)
from tinytriton.language.conversion import (
    bitcast,
    cast,
    dtype_of,
    operand,
    shape_of,
    to_tensor,
)
from tinytriton.language.operators import where
from tinytriton.language.programs import multiple_of
from tinytriton.language.shapes import positions
from tinytriton.language.tiles import Composite, Shape, tensor
from tinytriton.language.tracing import error

_PADDING = {"zero": 0.0, "nan": float("nan")}


def _integers(values: Any, rank: int, what: str, clause: str) -> tuple[tensor, ...]:
    items = [operand(value) for value in as_tuple(values)]
    if len(items) != rank:
        message = f"the block has {rank} axes, but {what} has {len(items)} values"
        raise error("shape", message, clause)
    for item in items:
        if shape_of(item) or not dtype_of(item).is_int():
            raise error("type", f"{what} holds scalar integers, not {describe(item)}", clause)
    return tuple(map(to_tensor, items))


def _as(type: dtypes.dtype, values: Iterable[tensor]) -> tuple[tensor, ...]:
    return tuple(cast(value, type) for value in values)


def _base(value: Any, function: str, clause: str) -> tensor:
    base = memory.as_pointer(value, function)
    if base.shape:
        raise error("type", f"the base of {function} is a scalar pointer, not {base}", clause)
    if base.dtype.element_ty.element is I1:
        return bitcast(base, dtypes.pointer_type(dtypes.int8, const=base.dtype.const))
    return base


class _Box(Composite):
    base: tensor
    shape: tuple[tensor, ...]
    strides: tuple[tensor, ...]
    block_type: dtypes.block_type

    @property
    def block_shape(self) -> Shape:
        return self.block_type.shape

    def _indices(self, offsets: Sequence[tensor]) -> list[tensor]:
        return [positions(self.block_shape, axis) + start for axis, start in enumerate(offsets)]

    def _address(self, indices: list[tensor], checked: Iterable[int]) -> tuple[tensor, Any]:
        """The pointers, and the mask that keeps the `checked` axes inside the array."""
        pointers, mask = self.base, None
        for index, stride in zip(indices, self.strides, strict=True):
            unit = constant_of(stride.handle) == 1
            pointers = pointers + (index if unit else cast(index, dtypes.int64) * stride)
        for axis in checked:
            inside = (indices[axis] >= 0) & (indices[axis] < self.shape[axis])
            mask = inside if mask is None else mask & inside
        return pointers, mask

    def _padding(self, option: Any, clause: str) -> Any:
        type = self.block_type.element_ty
        if option == "nan" and not type.is_floating():
            raise error("type", f"{type} cannot be padded with NaN", clause)
        return _PADDING.get(option)


class block_pointer(_Box):
    """What `make_block_ptr` gives."""

    def __init__(self, base: tensor, shape: Any, strides: Any, offsets: Any, block: Shape) -> None:
        self.base, self.shape, self.strides, self.offsets = base, shape, strides, offsets
        self.block_type = dtypes.block_type(base.dtype.element_ty, block)

    @property
    def type(self) -> dtypes.dtype:
        return dtypes.pointer_type(self.block_type)

    dtype = type

    def advance(self, offsets: Any) -> block_pointer:
        steps = _integers(offsets, len(self.offsets), "offsets", "block.advance")
        moved = tuple(
            old if constant_of(step.handle) == 0 else old + step
            for old, step in zip(self.offsets, _as(dtypes.int32, steps), strict=True)
        )
        return block_pointer(self.base, self.shape, self.strides, moved, self.block_shape)

    def store(self, value: Any, *args: Any, **kwargs: Any) -> None:
        store(self, value, *args, **kwargs)

    def _checked(self, boundary_check: Any, clause: str) -> tuple[tensor, Any]:
        given = () if boundary_check is None else as_tuple(boundary_check)
        axes = [as_int(axis, "an axis of boundary_check") for axis in given]
        if len(set(axes)) != len(axes) or not set(axes) <= set(range(len(self.offsets))):
            message = f"boundary_check {describe(given)} does not name axes of {self}, once each"
            raise error("value", message, clause)
        return self._address(self._indices(self.offsets), sorted(axes))

    def __repr__(self) -> str:
        return f"block pointer to {self.block_type.element_ty}{list(self.block_shape)}"


def make_block_ptr(
    base: Any, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any
) -> block_pointer:
    """A pointer to the block at `offsets` in an array. `order` is only a hint."""
    base, block = _base(base, "tl.make_block_ptr", "block.make"), as_shape(block_shape)
    rank = len(block)
    if sorted(as_int(axis, "order") for axis in as_tuple(order)) != list(range(rank)):
        message = f"order {describe(order)} is not a permutation of the block's {rank} axes"
        raise error("shape", message, "block.make")
    sizes = _integers(shape, rank, "shape", "block.make")
    sizes = tuple(x if x.dtype == dtypes.int32 else cast(x, dtypes.int64) for x in sizes)
    steps = _as(dtypes.int64, _integers(strides, rank, "strides", "block.make"))
    starts = _integers(offsets, rank, "offsets", "block.make")
    if wide := [start for start in starts if start.element.bits > 32]:
        message = f"the offsets of a block pointer are 32-bit, but one is {wide[0]}"
        raise error("type", message, "block.make", "add a large offset to the base instead")
    return block_pointer(base, sizes, steps, _as(dtypes.int32, starts), block)


def advance(base: Any, offsets: Any) -> block_pointer:
    """A new block pointer, moved by `offsets`."""
    if not isinstance(base, block_pointer):
        message = f"tl.advance takes a block pointer, but got {describe(base)}"
        raise error("type", message, "block.advance", "add offsets to a plain pointer")
    return base.advance(offsets)


def _refuse_mixture(clause: str, block: bool, **arguments: Any) -> None:
    for name, value in arguments.items():
        if isinstance(value, tensor) or value not in (None, (), ""):
            kind, hint = ("a block", "use boundary_check") if block else ("a plain", "use a mask")
            raise error("argument", f"{kind} pointer takes no {name}", clause, hint)


def load(
    pointer: Any,
    mask: Any = None,
    other: Any = None,
    boundary_check: Any = (),
    padding_option: Any = "",
    cache_modifier: Any = "",
    eviction_policy: Any = "",
    volatile: Any = False,
) -> Any:
    """Reads through pointers where `mask` holds, and gives `other` elsewhere; or reads a block."""
    if isinstance(pointer, block_pointer):
        _refuse_mixture("block.load", True, mask=mask, other=other)
        as_choice(padding_option, ("", None, *_PADDING), "padding_option", "block.load")
        other = pointer._padding(padding_option, "block.load")
        pointer, mask = pointer._checked(boundary_check, "block.load")
        other = None if mask is None else other
    else:
        _refuse_mixture(
            "block.load", False, boundary_check=boundary_check, padding_option=padding_option
        )
    return memory.load(pointer, mask, other, cache_modifier, eviction_policy, volatile)


def store(
    pointer: Any,
    value: Any,
    mask: Any = None,
    boundary_check: Any = (),
    cache_modifier: Any = "",
    eviction_policy: Any = "",
) -> None:
    """Writes through pointers where `mask` holds; or writes a block."""
    if isinstance(pointer, block_pointer):
        _refuse_mixture("block.store", True, mask=mask)
        value = operand(value)
        message = f"{describe(value)} cannot be stored through a {pointer}"
        if shape_of(value) not in ((), pointer.block_shape):
            raise error("shape", message, "block.store")
        if dtype_of(value) != pointer.block_type.element_ty:
            raise error("type", message, "block.store", "cast it with .to(...)")
        pointer, mask = pointer._checked(boundary_check, "block.store")
    else:
        _refuse_mixture("block.store", False, boundary_check=boundary_check)
    memory.store(pointer, value, mask, cache_modifier, eviction_policy)


def _reduction(op: str) -> Callable[..., None]:
    def method(self: tensor_descriptor, offsets: Any, value: Any) -> None:
        if op not in ("min", "max") or self.dtype not in (dtypes.float16, dtypes.bfloat16):
            atomics.check_type(op, self.dtype)
        pointers, mask = self._at(offsets, "descriptor.atomic")
        block = self._block(value, pointers, "descriptor.atomic")
        atomics.update(op, pointers, block, mask, "relaxed")

    return method


class tensor_descriptor(_Box):
    """An array that is read and written in blocks. What lies outside it is padded or skipped."""

    def __init__(self, base: tensor, shape: Any, strides: Any, block: Shape, padding: str) -> None:
        self.base, self.shape = base, _as(dtypes.int32, shape)
        self.strides = _as(dtypes.int64, (*strides[:-1], to_tensor(1)))
        self.block_type = dtypes.block_type(base.dtype.element_ty, block)
        self.padding, self.rounds_to_tf32 = padding, False

    @property
    def dtype(self) -> dtypes.dtype:
        return self.block_type.element_ty

    @property
    def type(self) -> dtypes.dtype:
        sizes, steps = (
            dtypes.tuple_type(x.dtype for x in row) for row in (self.shape, self.strides)
        )
        return dtypes.tensor_descriptor_type(self.block_type, sizes, steps)

    def _at(self, offsets: Any, clause: str) -> tuple[tensor, Any]:
        starts = _as(dtypes.int32, _integers(offsets, len(self.shape), "offsets", clause))
        return self._address(self._indices(starts), range(len(starts)))

    def _rows(self, x_offsets: Any, y_offset: Any) -> tuple[tensor, Any]:
        rows, clause = as_tensor(x_offsets, "the row offsets"), "descriptor.gather"
        if self.block_shape[:-1] != (1,) or len(rows.shape) != 1:
            message = f"rows need a vector of offsets and a block of one row, not {rows} and {self}"
            raise error("shape", message, clause)
        if not rows.dtype.is_int():
            raise error("type", f"the row offsets are integers, not {rows}", clause)
        (start,) = _as(dtypes.int32, _integers(y_offset, 1, "the column offset", clause))
        columns = positions(self.block_shape, 1) + start
        return self._address([cast(rows, dtypes.int32)[:, None], columns], (0, 1))

    def _block(self, value: Any, pointers: tensor, clause: str) -> tensor:
        block = to_tensor(value)
        if block.shape != pointers.shape:
            raise error("shape", f"{block} is not a block of shape {list(pointers.shape)}", clause)
        return block

    def _read(self, pointers: tensor, mask: Any, clause: str) -> tensor:
        block = memory.load(pointers, mask, self._padding(self.padding, clause))
        if not self.rounds_to_tf32:
            return block
        bits = bitcast(block, dtypes.uint32)
        nearest_even = (bits + 0xFFF + (bits >> 13 & 1)) & 0xFFFFE000
        return to_tensor(where(block == block, bitcast(nearest_even, dtypes.float32), block))

    def load(self, offsets: Any) -> tensor:
        return self._read(*self._at(offsets, "descriptor.load"), "descriptor.load")

    def store(self, offsets: Any, value: Any) -> None:
        pointers, mask = self._at(offsets, "descriptor.store")
        memory.store(pointers, self._block(value, pointers, "descriptor.store"), mask)

    def gather(self, x_offsets: Any, y_offset: Any) -> tensor:
        """Reads one row of the block's width at each of `x_offsets`."""
        return self._read(*self._rows(x_offsets, y_offset), "descriptor.gather")

    def scatter(self, value: Any, x_offsets: Any, y_offset: Any) -> None:
        pointers, mask = self._rows(x_offsets, y_offset)
        memory.store(pointers, self._block(value, pointers, "descriptor.gather"), mask)

    atomic_add, atomic_min, atomic_max = map(_reduction, ("add", "min", "max"))
    atomic_and, atomic_or, atomic_xor = map(_reduction, ("and", "or", "xor"))

    def __repr__(self) -> str:
        return f"descriptor of {self.dtype}{list(self.block_shape)}"


def make_tensor_descriptor(
    base: Any, shape: Any, strides: Any, block_shape: Any, padding_option: Any = "zero"
) -> tensor_descriptor:
    """The base and every stride but the last, which is 1, must be multiples of 16 bytes."""
    clause = "descriptor.make"
    base, block = _base(base, "tl.make_tensor_descriptor", clause), as_shape(block_shape)
    if not 1 <= len(block) <= 5:
        raise error("shape", f"a descriptor has 1 to 5 axes, not {len(block)}", clause)
    sizes = _integers(shape, len(block), "shape", clause)
    *steps, last = _integers(strides, len(block), "strides", clause)
    if constant_of(last.handle) != 1:
        raise error("value", "the last stride of a descriptor must be the constant 1", clause)
    if block[-1] < (per_16_bytes := 16 // base.dtype.element_ty.itemsize):
        message = f"a block's last axis needs 16 bytes, or {per_16_bytes} elements, not {block[-1]}"
        raise error("shape", message, clause)
    padding = as_choice(padding_option, _PADDING, "padding_option", clause)
    aligned = [multiple_of(step, per_16_bytes) for step in steps]
    descriptor = tensor_descriptor(multiple_of(base, 16), sizes, (*aligned, last), block, padding)
    descriptor._padding(padding, clause)
    return descriptor


def _descriptor(value: Any) -> tensor_descriptor:
    if not isinstance(value, tensor_descriptor):
        raise error("type", f"expected a descriptor, but got {describe(value)}", "descriptor.make")
    return value


def load_tensor_descriptor(desc: Any, offsets: Any) -> Any:
    return _descriptor(desc).load(offsets)


def store_tensor_descriptor(desc: Any, offsets: Any, value: Any) -> None:
    _descriptor(desc).store(offsets, value)

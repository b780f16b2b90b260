"""Runtime values: tensors, and structures of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tinytriton.ir.core import Op, Value
from tinytriton.ir.types import Type
from tinytriton.language import dtypes
from tinytriton.language.constants import like
from tinytriton.language.tracing import current, error

Shape = tuple[int, ...]


class tensor:
    """A scalar or a tile. `operators.py` gives it its operators, and `methods.py` its methods."""

    __slots__ = ("dtype", "element", "handle", "shape")

    def __init__(self, handle: Value, type: dtypes.dtype) -> None:
        self.handle = handle
        self.dtype: Any = type.scalar
        self.element = handle.type.element
        self.shape = handle.type.shape

    @property
    def type(self) -> dtypes.dtype:
        return dtypes.block_type(self.dtype, self.shape) if self.shape else self.dtype

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    def __bool__(self) -> bool:
        message = f"a runtime {self} is used where a compile-time truth value is needed"
        raise error("type", message, "const.evaluate")

    def __iter__(self) -> Any:
        hint = "tl.split takes apart a last axis of size 2"
        raise error("type", f"a {self} cannot be unpacked or iterated", "tuple.values", hint)

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]" if self.shape else f"{self.dtype}"

    __hash__ = object.__hash__

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __index__(self) -> int: ...
        def _binary(self, other: Any) -> tensor: ...
        def _unary(self) -> tensor: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = _binary
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = _binary
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = _binary
        __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = _binary
        __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = _binary
        __eq__ = __ne__ = _binary  # type: ignore[assignment]
        __neg__ = __pos__ = __invert__ = _unary


class Composite:
    """A structure whose attributes may hold tensors, so that `if` and loops can carry it."""


def emit(
    name: str, operands: Sequence[tensor], dtype: dtypes.dtype, shape: Shape, /, **attrs: Any
) -> tensor:
    """Appends an op with one result."""
    trace = current()
    trace.spend()
    handles = [operand.handle for operand in operands]
    op = Op(name, handles, (Type(dtype.element, shape),), attrs, (), trace.location)
    trace.block.ops.append(op)
    return tensor(op.results[0], dtype)


def emit_like(name: str, *operands: tensor, **attrs: Any) -> tensor:
    """Appends an op whose result has the type of its last operand."""
    return emit(name, operands, operands[-1].dtype, operands[-1].shape, **attrs)


def emit_effect(name: str, *operands: tensor, **attrs: Any) -> None:
    current().op(name, [operand.handle for operand in operands], **attrs)


def map_tensors(function: Callable[[tensor], Any], value: Any) -> Any:
    """`value` with `function` applied to every tensor in it, depth first."""
    if isinstance(value, tensor):
        return function(value)
    parts = parts_of(value)
    return value if parts is None else rebuild(value, [map_tensors(function, x) for x in parts])


def tensors_in(value: Any) -> list[tensor]:
    if isinstance(value, tensor):
        return [value]
    return [found for part in parts_of(value) or () for found in tensors_in(part)]


def parts_of(value: Any) -> tuple[Any, ...] | None:
    """What a tuple or a composite holds; None for anything else."""
    if isinstance(value, Composite):
        return tuple(vars(value).values())
    return value if isinstance(value, tuple) else None


def rebuild(model: Any, parts: Iterable[Any]) -> Any:
    """Undoes `parts_of`."""
    if isinstance(model, Composite):
        copy = object.__new__(type(model))
        vars(copy).update(zip(vars(model), parts, strict=True))
        return copy
    return like(model, parts)

"""The rules for types and shapes, and the `tl` functions that a kernel may call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .ir import COMPARISONS, I32, Builder, KernelError, Op, Type
from .values import rounded

DTYPES = {"tl.float16": "f16", "tl.float32": "f32", "tl.int32": "i32"}
_OPERANDS = {"div": ["f32"], "idiv": ["i32"], "rem": ["i32"], "pow": []}
_OPERANDS |= {name: ["i1", "i32"] for name in ["and", "or"]}


def require(condition: object, message: str) -> None:
    if not condition:
        raise KernelError(message)


def as_op(code: Builder, value: Any, like: Any = None) -> Op:
    """A Python number as a `const`, of the type that suits `like`. An Op stays as it is."""
    if isinstance(value, Op):
        return value
    require(isinstance(value, int | float), f"expected a number or a tile, got {value!r}")
    own = Type("i1" if isinstance(value, bool) else "i32" if isinstance(value, int) else "f32")
    wanted = like.type if isinstance(like, Op) else own
    dtype = wanted.dtype if wanted.dtype.startswith("f") else own.dtype
    require(dtype != "i32" or -(2**31) <= value < 2**31, f"{value} does not fit in 32 bits")
    return code.const(rounded(dtype, [value])[0], Type(dtype, wanted.shape))


def common_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that all of these stretch to, as in NumPy."""
    rank = max(map(len, shapes))
    axes = list(zip(*[(1,) * (rank - len(shape)) + shape for shape in shapes], strict=True))
    require(all(len(set(axis) - {1}) <= 1 for axis in axes), f"the shapes {shapes} do not fit")
    return _checked(tuple(map(max, axes)))


def stretch(code: Builder, value: Op, shape: tuple[int, ...]) -> Op:
    """`value` with this shape. It emits a `broadcast` only if one is needed."""
    if value.type.shape == shape:
        return value
    require(common_shape(value.type.shape, shape) == shape, f"{value.type} does not fit {shape}")
    return code.emit("broadcast", [value], Type(value.type.dtype, shape))


def result_dtype(name: str, left: Op, right: Op) -> str:
    """The dtype that an operator gives. It refuses operands that the operator does not take."""
    a, b = left.type.dtype, right.type.dtype
    if name == "addptr" and left.type.is_pointer and b == "i32":
        return a
    allowed = _OPERANDS.get(name, ["i32", "f32"])
    require(a == b and a in allowed, f"`{name}` does not take {a} and {b}")
    return "i1" if name in COMPARISONS else a


def expand(code: Builder, tile: Op, axis: int) -> Op:
    require(len(tile.type.shape) == 1, "only a 1-D tile can get a new axis")
    shape = (tile.type.size, 1) if axis else (1, tile.type.size)
    return code.emit("expand", [tile], Type(tile.type.dtype, shape), axis)


def _checked(shape: tuple[int, ...]) -> tuple[int, ...]:
    powers = all(isinstance(n, int) and n > 0 and n & (n - 1) == 0 for n in shape)
    require(powers and len(shape) <= 2, f"a tile has 1 or 2 constant powers of two, not {shape}")
    require(Type("i32", shape).size <= 2**16, "a tile has at most 65,536 elements")
    return shape


def _fitted(code: Builder, value: Any, type: Type) -> Op:
    op = as_op(code, value, like=Op("const", [], type))
    return stretch(code, _cast(code, op, type.dtype), type.shape)


def _cast(code: Builder, tile: Op, dtype: str) -> Op:
    if tile.type.dtype == dtype:
        return tile
    known = (tile.type.dtype, dtype) in [("i32", "f32"), ("f16", "f32"), ("f32", "f16")]
    require(known, f"there is no cast from {tile.type.dtype} to {dtype}")
    return code.emit("cast", [tile], Type(dtype, tile.type.shape))


def _program_id(code: Builder, axis: int) -> Op:
    require(axis in (0, 1, 2), "a grid has the axes 0, 1 and 2")
    return code.emit("program_id", [], I32, axis)


def _arange(code: Builder, start: int, end: int) -> Op:
    require(isinstance(start, int) and isinstance(end, int), "tl.arange needs constexpr bounds")
    return code.emit("arange", [], Type("i32", _checked((end - start,))), start)


def _full(code: Builder, shape: tuple[int, ...], value: Any, dtype: str) -> Op:
    return _fitted(code, value, Type(dtype, _checked(shape)))


def _load(code: Builder, pointer: Op, mask: Any = True, other: Any = 0) -> Op:
    require(pointer.type.is_pointer, f"tl.load needs pointers, not {pointer.type}")
    type = Type(pointer.type.element, pointer.type.shape)
    mask = _fitted(code, mask, Type("i1", type.shape))
    return code.emit("load", [pointer, mask, _fitted(code, other, type)], type)


def _store(code: Builder, pointer: Op, value: Any, mask: Any = True) -> Op:
    require(pointer.type.is_pointer, f"tl.store needs pointers, not {pointer.type}")
    value = _fitted(code, value, Type(pointer.type.element, pointer.type.shape))
    return code.emit("store", [pointer, value, _fitted(code, mask, Type("i1", value.type.shape))])


def _pair(code: Builder, x: Any, y: Any, *shapes: tuple[int, ...]) -> list[Op]:
    x, y = as_op(code, x, like=y), as_op(code, y, like=x)
    require(x.type.dtype == y.type.dtype, f"{x.type} and {y.type} must have one dtype")
    shape = common_shape(x.type.shape, y.type.shape, *shapes)
    return [stretch(code, x, shape), stretch(code, y, shape)]


def _extreme(name: str, code: Builder, x: Any, y: Any) -> Op:
    x, y = _pair(code, x, y)
    return code.emit(name, [x, y], Type(result_dtype(name, x, y), x.type.shape))


def _where(code: Builder, condition: Op, x: Any, y: Any) -> Op:
    x, y = _pair(code, x, y, condition.type.shape)
    return code.emit("where", [_fitted(code, condition, Type("i1", x.type.shape)), x, y], x.type)


def _exp(code: Builder, x: Op) -> Op:
    require(x.type.dtype == "f32", f"tl.exp needs f32, not {x.type}")
    return code.emit("exp", [x], x.type)


def _gather(code: Builder, src: Op, index: Op, axis: int) -> Op:
    require(len(src.type.shape) == 1 and axis == 0, "tl.gather needs a 1-D tile")
    require(index.type.dtype == "i32", f"tl.gather needs i32 indices, not {index.type}")
    return code.emit("gather", [src, index], Type(src.type.dtype, index.type.shape))


def _reduce(name: str, code: Builder, tile: Op, axis: int) -> Op:
    shape = tile.type.shape
    require(axis in range(len(shape)), f"{tile.type} has no axis {axis}")
    type = Type(result_dtype(name, tile, tile), shape[:axis] + shape[axis + 1 :])
    return code.emit("reduce", [tile], type, (name, axis))


def _trans(code: Builder, tile: Op) -> Op:
    require(len(tile.type.shape) == 2, "tl.trans needs a 2-D tile")
    return code.emit("trans", [tile], Type(tile.type.dtype, tile.type.shape[::-1]))


def _dot(code: Builder, a: Op, b: Op, acc: Any = 0.0) -> Op:
    left, right = a.type.shape, b.type.shape
    fits = len(left) == len(right) == 2 and left[1] == right[0] and min(left + right) >= 16
    require(fits, f"tl.dot needs MxK and KxN, each at least 16, not {a.type} and {b.type}")
    require(a.type.dtype == b.type.dtype == "f16", f"tl.dot needs f16, not {a.type} and {b.type}")
    type = Type("f32", (left[0], right[1]))
    return code.emit("dot", [a, b, _fitted(code, acc, type)], type)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "float": lambda code, text: float(text),
    ".to": _cast,
    "tl.program_id": _program_id,
    "tl.arange": _arange,
    "tl.full": _full,
    "tl.zeros": lambda code, shape, dtype: _full(code, shape, 0, dtype),
    "tl.load": _load,
    "tl.store": _store,
    "tl.maximum": partial(_extreme, "max"),
    "tl.minimum": partial(_extreme, "min"),
    "tl.where": _where,
    "tl.exp": _exp,
    "tl.gather": _gather,
    "tl.sum": partial(_reduce, "add"),
    "tl.max": partial(_reduce, "max"),
    "tl.trans": _trans,
    "tl.dot": _dot,
}

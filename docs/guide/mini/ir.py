"""Instructions: what every stage of the compiler reads and writes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

BYTES = {"i1": 1, "f16": 2, "f32": 4, "i32": 4}
COMPARISONS = {"lt", "le", "gt", "ge", "eq", "ne"}
# Element i of the result depends only on element i of each argument.
ELEMENTWISE = COMPARISONS | {"add", "sub", "mul", "div", "idiv", "rem", "and", "or", "xor"}
ELEMENTWISE |= {"shr", "max", "min", "exp", "cast", "where", "addptr"}
# The argument's elements in another arrangement.
VIEWS = {"broadcast", "expand", "trans"}
# The same arguments always give the same result, and nothing else happens.
PURE = ELEMENTWISE | VIEWS | {"const", "arange", "program_id", "thread_id"}
PURE |= {"gather", "reduce", "dot", "pack", "pick", "shuffle", "mma"}
# Needed even if nothing uses the result.
EFFECTS = {"store", "store_wide", "store_shared", "barrier", "copy", "commit", "wait", "for"}


class KernelError(Exception):
    """A kernel cannot be compiled, or did something that a GPU would get wrong."""


@dataclass(frozen=True)
class Type:
    dtype: str  # a key of BYTES, or a pointer to one, such as "*f32"
    shape: tuple[int, ...] = ()  # () for a scalar

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_pointer(self) -> bool:
        return self.dtype.startswith("*")

    @property
    def element(self) -> str:
        """What a pointer points to."""
        return self.dtype.lstrip("*")

    def __str__(self) -> str:
        return self.dtype + (f"[{'x'.join(map(str, self.shape))}]" if self.shape else "")


VOID, I32 = Type("void"), Type("i32")


@dataclass(eq=False, repr=False)
class Op:
    """An instruction, which also stands for the value that it computes."""

    name: str
    args: list[Op]
    type: Type = VOID
    attr: Any = None  # a detail that is known when compiling
    carried: list[Op] = field(default_factory=list)  # of a loop only
    body: list[Op] = field(default_factory=list)  # of a loop only

    def __repr__(self) -> str:
        return f"<{self.name} : {self.type}>"


class Param(NamedTuple):
    """The `attr` of an argument that is not a constexpr."""

    name: str
    divisor: int = 1  # it is a multiple of this; a pointer counts in elements

    def __str__(self) -> str:
        return self.name


@dataclass
class Kernel:
    params: list[Op]
    body: list[Op]
    threads: int = 0  # of thread IR only
    shared_bytes: int = 0


def _require_op(name: str, arg: object) -> None:
    if not isinstance(arg, Op):
        advice = ": emit a `const` for a Python number" if isinstance(arg, int | float) else ""
        raise TypeError(f"an argument of `{name}` must be an Op, not {arg!r}{advice}")


class Builder:
    """Appends instructions to a list."""

    def __init__(self) -> None:
        self.ops: list[Op] = []

    def emit(self, name: str, args: list[Op], type: Type = VOID, attr: Any = None) -> Op:
        for arg in args:
            _require_op(name, arg)
        if not isinstance(type, Type):
            raise TypeError(f"the type of `{name}` must be a Type(dtype, shape), not {type!r}")
        self.ops.append(Op(name, list(args), type, attr))
        return self.ops[-1]

    def const(self, value: float, type: Type = I32) -> Op:
        return self.emit("const", [], type, value)

    def arithmetic(self, name: str, left: Op, right: Op | int) -> Op:
        """An instruction on two values of one type. `right` may be a Python number."""
        _require_op(name, left)
        if not isinstance(right, Op):
            right = self.const(right, left.type)
        dtype = "i1" if name in COMPARISONS else left.type.dtype
        return self.emit(name, [left, right], Type(dtype, left.type.shape))

    @contextmanager
    def inside(self, ops: list[Op]) -> Iterator[None]:
        """For a while, append to another list."""
        outer, self.ops = self.ops, ops
        yield
        self.ops = outer


def walk(ops: list[Op]) -> Iterator[Op]:
    """Every instruction in order, those inside loops too."""
    for op in ops:
        yield op
        yield from op.carried
        yield from walk(op.body)


def source_index(view: Op, index: int) -> int:
    """Which element of its argument a view has at `index`. Both count row by row."""
    if view.name == "expand":
        return index
    rows, columns = (1, 1, *view.args[0].type.shape)[-2:]
    row, column = divmod(index, view.type.shape[-1])
    if view.name == "trans":
        return column * columns + row
    return row % rows * columns + column % columns


def reduced_index(reduce: Op, index: int) -> int:
    """Which element of a reduction's result its argument's element `index` goes into."""
    shape, (_, axis) = reduce.args[0].type.shape, reduce.attr
    return index // shape[-1] if axis == len(shape) - 1 else index % shape[-1]


def listing(kernel: Kernel, brief: bool = False) -> str:
    """If `brief`, each constant is written where it is used."""
    names = {op: f"%{op.attr}" for op in kernel.params}
    names |= {op: str(op.attr) for op in walk(kernel.body) if brief and op.name == "const"}
    hidden = set(names)
    values = [op for op in walk(kernel.body) if op.type != VOID and op not in names]
    names |= {op: f"%{number}" for number, op in enumerate(values)}

    def lines(ops: list[Op], indent: str) -> Iterator[str]:
        for op in ops:
            text = f"{op.name} {', '.join(names.get(arg, '%?') for arg in op.args)}".strip()
            text += "" if op.attr is None or not str(op.attr) else f" {{{op.attr}}}"
            if op not in hidden:
                yield indent + (text if op.type == VOID else f"{names[op]} = {text} : {op.type}")
            yield from lines(op.carried + op.body, indent + "    ")

    return "\n".join(lines(kernel.body, ""))

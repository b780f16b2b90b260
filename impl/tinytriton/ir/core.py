"""Values, ops, blocks and kernels. The tables that `levels.py` lists say what the ops mean."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tinytriton.errors import Location
from tinytriton.ir.launch import LaunchDescription
from tinytriton.ir.types import Type


class Value:
    """An SSA value: the result of `op`, or a block's argument when `op` is None."""

    __slots__ = ("name", "op", "type")

    def __init__(self, type: Type, op: Op | None = None, name: str | None = None) -> None:
        self.type = type
        self.op = op
        self.name = name  # the user's variable, if there is one

    def __repr__(self) -> str:
        return f"<{self.name or (self.op.name if self.op else 'argument')}: {self.type}>"


class Op:
    """One operation. Attribute values are hashable and immutable."""

    __slots__ = ("attrs", "location", "name", "operands", "regions", "results")

    def __init__(
        self,
        name: str,
        operands: Iterable[Value] = (),
        types: Iterable[Type] = (),
        attrs: dict[str, Any] | None = None,
        regions: Iterable[Block] = (),
        location: Location | None = None,
    ) -> None:
        self.name = name
        self.operands = list(operands)
        self.results = [Value(type, self) for type in types]
        self.attrs = {} if attrs is None else attrs
        self.regions = list(regions)
        self.location = location

    @property
    def result(self) -> Value:
        (result,) = self.results
        return result

    def inside(self) -> Iterator[Op]:
        """Every op in its regions, at any depth."""
        return (op for region in self.regions for op in region.walk())

    def defined_inside(self) -> set[Value]:
        """The arguments and results within its regions, at any depth."""
        blocks = [block for region in self.regions for block in region.blocks()]
        results = {value for block in blocks for op in block.ops for value in op.results}
        return results.union(*(block.args for block in blocks))

    def used_from_outside(self) -> set[Value]:
        """What the ops inside it read, and do not define."""
        return {value for op in self.inside() for value in op.operands} - self.defined_inside()

    def inputs(self) -> list[Value]:
        """Its operands, and those of the ops inside it."""
        return self.operands + [value for op in self.inside() for value in op.operands]

    def clone(self, mapping: dict[Value, Value]) -> Op:
        """A deep copy that reads its operands through `mapping` and adds its results to it."""
        copy = Op(
            self.name,
            [mapping.get(value, value) for value in self.operands],
            [result.type for result in self.results],
            dict(self.attrs),
            [region.clone(mapping) for region in self.regions],
            self.location,
        )
        for old, new in zip(self.results, copy.results, strict=True):
            new.name = old.name
            mapping[old] = new
        return copy

    def __repr__(self) -> str:
        return f"<{self.name} {self.attrs or ''}>"


class Block:
    """Ops in order. Every block ends in a `yield`, and sees the values of enclosing blocks."""

    __slots__ = ("args", "ops")

    def __init__(self, types: Iterable[Type] = ()) -> None:
        self.args = [Value(type) for type in types]
        self.ops: list[Op] = []

    @property
    def yielded(self) -> list[Value]:
        return self.ops[-1].operands

    def walk(self) -> Iterator[Op]:
        """Every op at any depth, each before the ops inside it."""
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()

    def insert_before(self, op: Op, ops: Iterable[Op]) -> None:
        at = self.ops.index(op)
        self.ops[at:at] = ops

    def blocks(self) -> list[Block]:
        """It and all the blocks within it, outside in."""
        return [self, *(region for op in self.walk() for region in op.regions)]

    def clone(self, mapping: dict[Value, Value]) -> Block:
        copy = Block()
        copy.args = [Value(arg.type, name=arg.name) for arg in self.args]
        mapping.update(zip(self.args, copy.args, strict=True))
        copy.ops = [op.clone(mapping) for op in self.ops]
        return copy

    def substitute(self, mapping: dict[Value, Value]) -> None:
        """Replace every use of a key by its value."""
        for op in self.walk():
            op.operands = [mapping.get(value, value) for value in op.operands]


@dataclass
class Kernel:
    """One specialisation of a jit function, with calls inlined. `body.args` are its parameters."""

    name: str
    body: Block
    # Per parameter, a power of two that divides it (in bytes for a pointer).
    divisors: tuple[int, ...]
    launch: LaunchDescription = LaunchDescription()  # noqa: RUF009 (it is immutable)

    @property
    def attrs(self) -> dict[str, Any]:
        """The released name for what `launch` states."""
        return self.launch.stated()

    @attrs.setter
    def attrs(self, fields: dict[str, Any]) -> None:
        self.launch = LaunchDescription(**fields)

    def require(self, **fields: Any) -> None:
        """Changes those fields of `launch`."""
        self.launch = self.launch._replace(**fields)

    def clone(self) -> Kernel:
        return Kernel(self.name, self.body.clone({}), self.divisors, self.launch)


def constant_of(value: Value) -> Any:
    """The number in every element of `value`, or None if it is not a `const`."""
    op = value.op
    return op.attrs["value"] if op is not None and op.name == "const" else None

"""How an op is declared. The three tables are `tile_ops`, `scheduled_ops` and `thread_ops`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

MANY = None  # as a count of results or regions


class Effects(NamedTuple):
    """What an op does besides giving results."""

    reads: bool = False  # global memory
    writes: bool = False
    orders: bool = False  # no access may move across it
    is_observed: bool = False  # it must run, though it touches no memory


PURE, READS, WRITES = Effects(), Effects(reads=True), Effects(writes=True)
ORDERS, OBSERVED = Effects(orders=True), Effects(is_observed=True)


@dataclass(frozen=True)
class Attribute:
    kinds: tuple[type | str, ...]  # the types that it may have, or the words that it may be
    is_required: bool = True

    def admits(self, value: object) -> bool:
        if value is None:
            return not self.is_required
        return any(value == k if isinstance(k, str) else isinstance(value, k) for k in self.kinds)

    def __str__(self) -> str:
        return " or ".join(repr(k) if isinstance(k, str) else k.__name__ for k in self.kinds)


def one_of(*kinds: type | str) -> Attribute:
    return Attribute(kinds)


def optional(*kinds: type | str) -> Attribute:
    return Attribute(kinds, is_required=False)


FLAG = optional(bool)


@dataclass(frozen=True)
class Definition:
    operands: tuple[str, ...]  # the last may be `*name`, which stands for any number
    meaning: str
    attributes: Mapping[str, Attribute]
    effects: Effects | Callable[[Mapping[str, Any]], Effects]  # or a function of the attributes
    results: int | None
    regions: int | None

    def takes(self, count: int) -> bool:
        """Whether it can have that many operands."""
        is_open = bool(self.operands) and self.operands[-1].startswith("*")
        return count >= len(self.operands) - 1 if is_open else count == len(self.operands)

    def with_attributes(self, **more: Attribute) -> Definition:
        return replace(self, attributes={**self.attributes, **more})


def define(
    operands: str = "",
    meaning: str = "",
    /,
    *,
    effects: Effects | Callable[[Mapping[str, Any]], Effects] = PURE,
    results: int | None = 1,
    regions: int | None = 0,
    **attributes: type | Attribute,
) -> Definition:
    """`define("a b", "what it means", axis=int)` has two operands and one attribute."""
    declared = {k: v if isinstance(v, Attribute) else one_of(v) for k, v in attributes.items()}
    return Definition(tuple(operands.split()), meaning, declared, effects, results, regions)


def action(operands: str = "", meaning: str = "", /, **rest: Any) -> Definition:
    """An op that is run for its effect. Unless it says otherwise, it orders and has no result."""
    defaults: dict[str, Any] = {"effects": ORDERS, "results": 0}
    return define(operands, meaning, **defaults | rest)

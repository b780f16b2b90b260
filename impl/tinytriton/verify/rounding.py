"""Which values an optimisation may round differently, and what follows from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tinytriton.analysis.effects import pointer_roots, roots_of, writes
from tinytriton.analysis.flow import control_flows
from tinytriton.ir.core import Kernel, Op, Value
from tinytriton.ir.tile_ops import CONTROL, SHAPES
from tinytriton.ir.types import Element
from tinytriton.ir.views import LOOPS, Access, Dot, named, steering

# Per float type, the relative size of one rounding error. The wide types get 8 units in the last
# place, which hides no fault that matters and keeps false alarms far away.
UNITS = {"f8e5": 2**-2, "f8e4": 2**-3, "bf16": 2**-7, "f16": 2**-10, "f32": 2**-20, "f64": 2**-49}

_ROUNDING = frozenset({"add", "sub", "mul", "div", "div_approx", "fma", "math", "asm"})
_MAY_FOLD_AWAY = frozenset({*SHAPES, "cast", "bitcast", "select", "neg", "hint", "mul", "div"})


class _Product(NamedTuple):
    element: Element
    depth: int  # a dot's inner size, or 0


def is_float(value: Value) -> bool:
    return value.type.element.kind == "float"


def tile_ops(kernel: Kernel) -> list[Op]:
    """All but those inside a reduce or a scan."""
    ops = list(kernel.body.walk())
    combining = [op for op in ops if op.name in ("reduce", "scan")]
    inner = {each for op in combining for each in op.inside()}
    return [op for op in ops if op not in inner]


class Rounding:
    """`loose` ops may round differently. `inexact` values and parameters depend on one."""

    def __init__(self, kernel: Kernel, may_fuse: bool) -> None:
        self._ops, self._roots = tile_ops(kernel), pointer_roots(kernel)
        self._products = self._find_products() if may_fuse else {}
        self.loose = {op for op in self._ops if self._is_loose(op)}
        self.inexact: set[Value | int] = {value for op in self.loose for value in op.results}
        flows = [flow for op in self._ops for flow in self._flows(op)]
        while more := {to for source, to in flows if source in self.inexact} - self.inexact:
            self.inexact |= more

    @property
    def steers(self) -> bool:
        """Whether an address or the length of a loop is inexact, so that nudging is unsafe."""
        return any(not self.inexact.isdisjoint(_steering(op)) for op in self._ops)

    def fused_depth(self, op: Op) -> int | None:
        """For a sum that may be fused: the inner size of the dot it may join, or 0 for a `mul`."""
        products = [self._products[value] for value in op.operands if value in self._products]
        return max((p.depth for p in products if p.element is op.result.type.element), default=None)

    def _is_loose(self, op: Op) -> bool:
        if op.name in ("reduce", "scan"):
            inner = (each for each in op.inside() if each.name in _ROUNDING)
            return any(is_float(value) for each in inner for value in each.results)
        if op.name in ("add", "sub"):
            return self.fused_depth(op) is not None
        return op.name in ("dot", "div_approx", "atomic") and is_float(op.result)

    def _find_products(self) -> dict[Value, _Product]:
        """The values that simplification may show to be a product."""
        products: dict[Value, _Product] = {}
        flows: list[tuple[Value, Value]] = []
        for op in self._ops:
            if op.name in ("mul", "div", "div_approx", "dot") and is_float(op.result):
                depth = Dot(op).a.type.shape[-1] if op.name == "dot" else 0
                products[op.result] = _Product(op.result.type.element, depth)
            if op.name == "reduce" and self._is_loose(op):  # a loop's total may join its terms
                products.update({x: _Product(x.type.element, 0) for x in op.results if is_float(x)})
            if op.name in _MAY_FOLD_AWAY:
                flows += [(source, result) for source in op.operands for result in op.results]
            flows += control_flows(op)
        while more := {
            to: products[source]
            for source, to in flows
            if source in products
            and is_float(to)
            and _says_more(products[source], products.get(to))
        }:
            products |= more
        return products

    def _flows(self, op: Op) -> Iterator[tuple[Value | int, Value | int]]:
        """Each (source, target) of a dependence. A number stands for a parameter's memory."""
        sources: list[Value | int] = [*op.operands]
        targets: list[Value | int] = [*op.results]
        if op.name in CONTROL:
            yield from control_flows(op)
            sources = [*steering(op)]
        elif op.regions:
            sources = [*op.inputs()]
        elif op.name == "load":
            sources += roots_of(op, self._roots) or ()
        elif writes(op):
            sources, targets = sources + targets, [*(roots_of(op, self._roots) or ())]
        yield from ((source, target) for source in sources for target in targets)


def _says_more(new: _Product, known: _Product | None) -> bool:
    return known is None or (new.element is known.element and new.depth > known.depth)


def _steering(op: Op) -> list[Value]:
    if op.name == "gather":
        return [named(op, "indices", op.operands)]
    if op.name in LOOPS:
        return steering(op)
    return [Access(op).pointers] if Access(op).has("pointers") else []

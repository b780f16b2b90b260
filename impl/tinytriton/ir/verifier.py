"""Checks that a kernel is well formed at a level: its ops, its SSA structure and its types."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.errors import CompilerBugError
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.definitions import MANY, Definition
from tinytriton.ir.levels import OPS, Level
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.types import I1, Type
from tinytriton.ir.typing_rules import INTEGERS, TILE_RULES, elements_fit
from tinytriton.ir.views import Branch, Loop


class _MalformedError(Exception):
    pass


def verify(kernel: Kernel, level: Level) -> None:
    """Raises CompilerBugError, naming the first malformed op. See also `layout/check.py`."""
    _Verifier(kernel.name, level).block(kernel.body)


def malformed(kernel: str, level: Level, op: Op, fault: object) -> CompilerBugError:
    operands, results = ([value.type for value in each] for each in (op.operands, op.results))
    return CompilerBugError(
        f"malformed {level} IR in {kernel} ({op.location or 'no location'}): "
        f"{op.name} {operands} -> {results}: {fault}"
    )


def _require(condition: object, message: str) -> None:
    if not condition:
        raise _MalformedError(message)


class _Verifier:
    def __init__(self, kernel: str, level: Level) -> None:
        self.kernel, self.level, self.definitions = kernel, level, OPS[level]
        self.visible: set[Value] = set()
        self.defined: set[Value] = set()

    def block(self, block: Block) -> None:
        if not block.ops or block.ops[-1].name != "yield":
            raise CompilerBugError(f"a block of {self.kernel} does not end in a yield")
        self.visible.update(block.args)
        for op in block.ops:
            try:
                _require(op.name != "yield" or op is block.ops[-1], "it must end its block")
                self.op(op)
            except _MalformedError as fault:
                raise malformed(self.kernel, self.level, op, fault) from None
        self.visible.difference_update(block.args, *(op.results for op in block.ops))

    def op(self, op: Op) -> None:
        _require(op.name in self.definitions, "there is no such op")
        _check_form(op, self.definitions[op.name])
        _require(self.visible.issuperset(op.operands), "an operand is not defined before it")
        _require(self.defined.isdisjoint(op.results), "a result is defined twice")
        for result in op.results:
            _require(result.op is op, "a result names another op")
            self.layout(result, op)
        for region in op.regions:
            for argument in region.args:
                self.layout(argument, op)
            self.block(region)
        if op.name == "if":
            self.branch(Branch(op))
        elif op.name in ("for", "while"):
            self.loop(Loop(op))
        elif op.name in ELEMENTWISE:
            self.elementwise(op)
        elif self.level != "thread" and op.name in TILE_RULES:
            _require(TILE_RULES[op.name](op), "its types break its rule")
        self.visible.update(op.results)
        self.defined.update(op.results)

    def layout(self, value: Value, op: Op) -> None:
        is_slot = self.level == "scheduled" and op.name == "slot"
        if is_slot or (self.level == "laid-out" and value.type.shape):
            _require(value.type.layout is not None, "a tile has no layout")
        else:
            _require(value.type.layout is None, "a value has a layout, which it cannot have here")

    def agree(self, given: Sequence[Value], wanted: Sequence[Value], what: str) -> None:
        _require(len(given) == len(wanted), f"{what} are {len(given)}, not {len(wanted)}")
        for value, target in zip(given, wanted, strict=True):
            stands_in = self.level == "thread" and not value.type.shape
            fits = value.type.element == target.type.element
            fits = fits and (stands_in or value.type.shape == target.type.shape)
            _require(fits, f"{what} include a {value.type}")

    def branch(self, branch: Branch) -> None:
        _require(branch.condition.type == Type(I1), "the condition must be a scalar i1")
        for region in branch.op.regions:
            self.agree(region.args, [], "the region's arguments")
            self.agree(region.yielded, branch.op.results, "the yielded values")

    def loop(self, loop: Loop) -> None:
        op, is_for = loop.op, loop.op.name == "for"
        _require(len(loop.bounds) == (3 if is_for else 0), "it needs an initial value per result")
        self.agree(loop.initial, op.results, "the initial values")
        self.agree(loop.body.args, [*loop.bounds[:1], *op.results], "the region's arguments")
        self.agree(loop.following, op.results, "the yielded values")
        if is_for:
            index = loop.start.type
            _require(index.element.kind in INTEGERS and not index.shape, "bounds are integers")
            _require(all(bound.type == index for bound in loop.bounds), "bounds share one type")
        else:
            self.agree(op.regions[0].args, op.results, "the condition's arguments")
            self.agree(op.regions[0].yielded, [Value(Type(I1))], "the condition's values")

    def elementwise(self, op: Op) -> None:
        if self.level == "thread" and op.name == "bitcast":
            return
        for value in op.operands:
            stands_in = self.level == "thread" and value.type.size == 1
            _require(value.type.shape == op.result.type.shape or stands_in, "shapes differ")
        _require(elements_fit(op), "its element types do not fit")


def _check_form(op: Op, definition: Definition) -> None:
    if not definition.takes(len(op.operands)):
        raise _MalformedError(f"its operands are ({', '.join(definition.operands)})")
    _require(definition.results in (MANY, len(op.results)), "wrong number of results")
    _require(definition.regions in (MANY, len(op.regions)), "wrong number of regions")
    for name, value in op.attrs.items():
        if (attribute := definition.attributes.get(name)) is None:
            raise _MalformedError(f"it has no attribute {name}")
        if not attribute.admits(value):
            raise _MalformedError(f"{name} is {value!r}, not {attribute}")
    for name, attribute in definition.attributes.items():
        if attribute.is_required and name not in op.attrs:
            raise _MalformedError(f"it needs the attribute {name}")

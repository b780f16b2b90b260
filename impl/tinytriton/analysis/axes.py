"""Contiguity, divisibility and constancy along each axis of every value.

A "run" of length n along an axis starts at an index that is a multiple of n.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.types import Pointer, Type
from tinytriton.ir.views import LOOPS, Loop

MAX_DIVISOR = 1 << 30  # what zero is said to be a multiple of
MAX_VECTOR_BYTES = 16


class AxisFacts(NamedTuple):
    """Claims about every element of a value. Each tuple holds a power of two per axis."""

    # Runs of this length count up by `unit`. A 32-bit offset may wrap inside a run, so that is
    # exact in runs of length `aligned(axis)`, and otherwise holds of the low 32 bits.
    contiguity: tuple[int, ...]
    divisibility: tuple[int, ...]  # divides the first value of each contiguous run
    constancy: tuple[int, ...]  # runs of this length are equal
    divisor: int = 1  # divides every element
    unit: int = 1  # the bytes that a pointer points at
    span: tuple[int, int] | None = None  # the least and the greatest that an integer can be

    def divisibility_every(self, axis: int, length: int) -> int:
        """What divides the first value of each run of that length."""
        if length >= self.contiguity[axis]:
            return self.divisibility[axis]
        return min(self.divisibility[axis], length * self.unit)

    def aligned(self, axis: int) -> int:
        """The length of runs that are contiguous and start at a multiple of their own size."""
        return max(1, min(self.contiguity[axis], self.divisibility[axis] // self.unit))

    @property
    def constant(self) -> int | None:
        return self.span[0] if self.span and self.span[0] == self.span[1] else None


class _Facts(dict[Value, AxisFacts]):
    believed: set[Op]  # the hints that count
    with_runs: set[Value]  # those that have a `max_contiguous` somewhere


def analyse_axes(kernel: Kernel, hints: Iterable[Op] | None = None) -> dict[Value, AxisFacts]:
    """Believes those hints, or else all."""
    every = [op for op in kernel.body.walk() if op.name == "hint"]
    facts = _Facts({parameter: _unknown(parameter.type) for parameter in kernel.body.args})
    facts.believed = set(every if hints is None else hints)
    facts.with_runs = {_stack(op)[-1].operands[0] for op in every if _names_runs(op)}
    for parameter, divisor in zip(kernel.body.args, kernel.divisors, strict=False):
        facts[parameter] = _scattered(parameter.type, (), divisor)
    _visit(kernel.body, facts)
    return facts


def vector_width(facts: AxisFacts, axis: int, element_bytes: int) -> int:
    """How many elements one aligned access through these pointers can take along `axis`."""
    aligned_bytes = min(facts.divisibility[axis], MAX_VECTOR_BYTES)
    return max(1, min(facts.contiguity[axis], aligned_bytes // element_bytes))


def _visit(block: Block, facts: _Facts) -> None:
    for op in block.ops:
        if op.regions:
            _visit_regions(op, facts)
        elif rule := _RULES.get(op.name):
            result = op.results[0]
            facts[result] = rule(op, result.type, *[facts[value] for value in op.operands])
        elif op.name == "hint":
            facts[op.result] = _visit_hint(op, facts)
        elif op.name in ELEMENTWISE:
            operands = [facts[value] for value in op.operands]
            facts[op.results[0]] = _elementwise(op, op.results[0].type, *operands)
        else:
            for result in op.results:
                facts[result] = _unknown(result.type)


def _visit_regions(op: Op, facts: _Facts) -> None:
    if op.name in LOOPS:
        _visit_loop(Loop(op), facts)
        return
    for region in op.regions:
        facts.update((arg, _unknown(arg.type)) for arg in region.args)
        _visit(region, facts)
    for position, result in enumerate(op.results):
        if op.name == "if":
            facts[result] = _meet(*(facts[region.yielded[position]] for region in op.regions))
        else:
            facts[result] = _unknown(result.type)


def _visit_loop(loop: Loop, facts: _Facts) -> None:
    """Weakens the carried values' facts until an iteration keeps them."""
    if loop.bounds:
        start, stop, step = (facts[value] for value in loop.bounds)
        span = _hull(start.span, stop.span)
        if start.span and step.span and step.span[0] > 0 and not span:
            span = start.span[0], _limits(loop.index.type)[1]
        facts[loop.index] = AxisFacts((), (), (), min(start.divisor, step.divisor), 1, span)
    carried, results = [facts[value]._replace(span=None) for value in loop.initial], loop.op.results
    if results and results[0] in facts:  # resume, or nested loops take exponential time
        carried = [_meet(a, facts[b]) for a, b in zip(carried, results, strict=True)]
    while True:
        for region in loop.op.regions:
            facts.update(zip(loop.carried_in(region), carried, strict=True))
            _visit(region, facts)
        weaker = [_meet(a, facts[b]) for a, b in zip(carried, loop.following, strict=True)]
        if weaker == carried:
            break
        carried = weaker
    facts.update(zip(results, carried, strict=True))


Span = tuple[int, int] | None


def _hull(a: Span, b: Span) -> Span:
    return (min(a[0], b[0]), max(a[1], b[1])) if a and b else None


def _limits(type: Type) -> tuple[int, int]:
    half = 1 << (type.element.bits - 1)
    return (-half, half - 1) if type.element.kind == "int" else (0, 2 * half - 1)


def _span(type: Type, ends: Iterable[int]) -> Span:
    """The span of those numbers, unless one of them wraps."""
    least, *_, greatest = sorted(ends)
    low, high = _limits(type)
    return (least, greatest) if low <= least and greatest <= high else None


def _lowest_bit(number: int) -> int:
    return min(number & -number, MAX_DIVISOR) or MAX_DIVISOR


def _is_integer(type: Type) -> bool:
    return type.element.kind in ("int", "uint")


def _scattered(
    type: Type, constancy: tuple[int, ...], divisor: int = 1, span: Span = None
) -> AxisFacts:
    """The facts of a value that is contiguous along no axis."""
    rank, element = len(type.shape), type.element
    unit = element.pointee.bytes if isinstance(element, Pointer) else 1
    divisor = min(divisor, MAX_DIVISOR)
    return AxisFacts((1,) * rank, (divisor,) * rank, constancy, divisor, unit, span)


def _unknown(type: Type) -> AxisFacts:
    return _scattered(type, (1,) * len(type.shape))


def _shorten(facts: AxisFacts, lengths: Iterable[int]) -> AxisFacts:
    """The same value, claiming contiguous runs no longer than these."""
    contiguity = tuple(map(min, facts.contiguity, lengths))
    divisibility = tuple(facts.divisibility_every(*item) for item in enumerate(contiguity))
    return AxisFacts(contiguity, divisibility, *facts[2:])


def _blend(a: AxisFacts, b: AxisFacts, contiguity: tuple[int, ...], span: Span) -> AxisFacts:
    """The facts of a value made of multiples of a and b, given its contiguity."""
    divisibility = tuple(
        min(a.divisibility_every(axis, length), b.divisibility_every(axis, length))
        for axis, length in enumerate(contiguity)
    )
    constancy = tuple(map(min, a.constancy, b.constancy))
    return AxisFacts(contiguity, divisibility, constancy, min(a.divisor, b.divisor), a.unit, span)


def _meet(a: AxisFacts, b: AxisFacts) -> AxisFacts:
    """What holds of a value that is either."""
    if a == b:
        return a
    return _blend(a, b, tuple(map(min, a.contiguity, b.contiguity)), _hull(a.span, b.span))


def _constancy(*operands: AxisFacts) -> tuple[int, ...]:
    if len(operands) == 1:
        return operands[0].constancy
    return tuple(map(min, *[facts.constancy for facts in operands]))


def _between_multiples(a: AxisFacts, b: AxisFacts, divisor: int) -> tuple[int, ...]:
    """Per axis, runs where b is constant and a counts up without passing a multiple of divisor."""
    return tuple(min(a.aligned(axis), run, divisor) for axis, run in enumerate(b.constancy))


def _step_constancy(a: AxisFacts, b: AxisFacts, divisor: int) -> tuple[int, ...]:
    """The constancy of a function of a and b that changes only at multiples of `divisor` in a."""
    return tuple(map(max, _constancy(a, b), _between_multiples(a, b, divisor)))


Rule = Callable[..., AxisFacts]
_RULES: dict[str, Rule] = {}


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


@_rule("load")
def _elementwise(op: Op, type: Type, *operands: AxisFacts) -> AxisFacts:
    if op.attrs.get("volatile") or not operands:
        return _unknown(type)
    return _scattered(type, _constancy(*operands))


@_rule("const")
def _const(op: Op, type: Type) -> AxisFacts:
    if not _is_integer(type):
        return _scattered(type, type.shape)
    value = int(op.attrs["value"])
    return _scattered(type, type.shape, _lowest_bit(value), (value, value))


@_rule("program_id", "num_programs")
def _grid(op: Op, type: Type) -> AxisFacts:
    return AxisFacts((), (), (), span=(0, _limits(type)[1]))


@_rule("arange")
def _arange(op: Op, type: Type) -> AxisFacts:
    start, size = op.attrs["start"], type.shape[0]
    divisor = _lowest_bit(start)
    span = start, start + size - 1
    return AxisFacts((size,), (divisor,), (1,), divisor if size == 1 else 1, 1, span)


@_rule("add", "addptr")
def _add(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if type.element.kind == "float":
        return _elementwise(op, type, a, b)
    if a.unit > 1:
        in_bytes = tuple(divisor * a.unit for divisor in b.divisibility)
        b = AxisFacts(b.contiguity, in_bytes, b.constancy, b.divisor * a.unit, a.unit)
    a_counts, b_counts = map(min, a.contiguity, b.constancy), map(min, b.contiguity, a.constancy)
    span = a.span and b.span and _span(type, (a.span[0] + b.span[0], a.span[1] + b.span[1]))
    return _blend(a, b, tuple(map(max, a_counts, b_counts)), span)


@_rule("sub")
def _sub(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    span = a.span and b.span and _span(type, (a.span[0] - b.span[1], a.span[1] - b.span[0]))
    return _blend(a, b, tuple(map(min, a.contiguity, b.constancy)), span)


@_rule("mul")
def _mul(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if a.constant == 1 or b.constant == 1:
        return b if a.constant == 1 else a
    span = a.span and b.span and _span(type, (x * y for x in a.span for y in b.span))
    return _scattered(type, _constancy(a, b), a.divisor * b.divisor, span)


@_rule("neg", "abs", "min", "max", "or", "xor")
def _keeps_multiples(op: Op, type: Type, *operands: AxisFacts) -> AxisFacts:
    return _scattered(type, _constancy(*operands), min(facts.divisor for facts in operands))


def is_non_negative(op: Op, dividend: AxisFacts) -> bool:
    """Division truncates, so only a dividend that is not negative keeps its runs whole."""
    known = dividend.span is not None and dividend.span[0] >= 0
    return known or op.result.type.element.kind == "uint" or "non_negative" in op.attrs


@_rule("div")
def _div(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if b.constant == 1:
        return a
    divisor = a.divisor // b.divisor if b.constant == b.divisor else 1
    if not is_non_negative(op, a):
        return _scattered(type, _constancy(a, b), max(1, divisor))
    span = (0, a.span[1]) if a.span and b.span and b.span[0] > 0 else None
    return _scattered(type, _step_constancy(a, b, b.divisor), max(1, divisor), span)


@_rule("rem")
def _rem(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if not is_non_negative(op, a):
        return _keeps_multiples(op, type, a, b)
    span = (0, b.span[1] - 1) if b.span and b.span[0] > 0 else a.span and (0, a.span[1])
    return _blend(a, b, _between_multiples(a, b, b.divisor), span)


@_rule("shl")
def _shl(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if b.constant is None or not 0 <= b.constant < type.element.bits:
        return _elementwise(op, type, a, b)
    factor = 1 << b.constant
    return _mul(op, type, a, _scattered(type, type.shape, factor, (factor, factor)))


@_rule("shr")
def _shr(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if b.constant is None or not 0 <= b.constant < type.element.bits:
        return _elementwise(op, type, a, b)
    constancy = _step_constancy(a, b, 1 << b.constant)
    return _scattered(type, constancy, max(1, a.divisor >> b.constant))


@_rule("and")
def _and(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if a.constant is not None:
        a, b = b, a
    span = (0, b.span[1]) if b.span and b.span[0] >= 0 else None
    if b.constant is not None and b.constant & 1:  # its lowest bits let a's count through
        kept = _shorten(a, _between_multiples(a, b, _lowest_bit(b.constant + 1)))
        return kept._replace(span=span)
    return _scattered(type, _step_constancy(a, b, b.divisor), max(a.divisor, b.divisor), span)


@_rule("lt", "le", "gt", "ge")
def _compare(op: Op, type: Type, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    if op.name in ("gt", "le"):
        a, b = b, a
    # The answer is that of a < b, which flips where a reaches b, or b reaches a + 1.
    past_a = 1 if a.constant is None else _lowest_bit(a.constant + 1)
    constancy = map(max, _step_constancy(a, b, b.divisor), _between_multiples(b, a, past_a))
    return _scattered(type, tuple(constancy))


@_rule("select")
def _select(op: Op, type: Type, condition: AxisFacts, a: AxisFacts, b: AxisFacts) -> AxisFacts:
    either = _shorten(_meet(a, b), condition.constancy)
    return either._replace(constancy=_constancy(condition, a, b))


@_rule("cast", "bitcast")
def _cast(op: Op, type: Type, a: AxisFacts) -> AxisFacts:
    source, plain = op.operands[0].type, _scattered(type, a.constancy)
    if not {source.element.kind, type.element.kind} <= {"int", "uint", "pointer"}:
        return plain
    if plain.unit != a.unit:
        return _scattered(type, a.constancy, a.divisor)
    if (bits := min(source.element.bits, type.element.bits)) < 32:
        a = _shorten(a, (min(a.aligned(axis), 1 << bits - 1) for axis in range(len(type.shape))))
    return a._replace(span=_span(type, a.span) if a.span and _is_integer(type) else None)


def _take_axes(a: AxisFacts, sources: Iterable[int | None], shape: tuple[int, ...]) -> AxisFacts:
    """Each new axis runs along a source axis; or along none, and is then constant."""
    contiguity, divisibility, constancy = [], [], []
    for source, size in zip(sources, shape, strict=True):
        length = 1 if source is None else min(a.contiguity[source], size)
        contiguity.append(length)
        divisibility.append(a.divisor if source is None else a.divisibility_every(source, length))
        constancy.append(size if source is None else min(a.constancy[source], size))
    return AxisFacts(tuple(contiguity), tuple(divisibility), tuple(constancy), *a[3:])


@_rule("broadcast")
def _broadcast(op: Op, type: Type, a: AxisFacts) -> AxisFacts:
    old = op.operands[0].type.shape or (1,) * len(type.shape)
    return _take_axes(a, [axis if size > 1 else None for axis, size in enumerate(old)], type.shape)


@_rule("permute")
def _permute(op: Op, type: Type, a: AxisFacts) -> AxisFacts:
    return _take_axes(a, op.attrs["order"], type.shape)


@_rule("convert")
def _same(op: Op, type: Type, a: AxisFacts) -> AxisFacts:
    return a


@cache
def _axis_by_stride(shape: tuple[int, ...]) -> dict[int, int]:
    axes, stride = {}, 1
    for axis in reversed(range(len(shape))):
        if shape[axis] > 1:
            axes[stride] = axis
        stride *= shape[axis]
    return axes


@_rule("reshape")
def _reshape(op: Op, type: Type, a: AxisFacts) -> AxisFacts:
    """A new axis runs along the old one that has the same row-major stride."""
    old = _axis_by_stride(op.operands[0].type.shape)
    sources = {axis: old.get(stride) for stride, axis in _axis_by_stride(type.shape).items()}
    facts = _take_axes(a, map(sources.get, range(len(type.shape))), type.shape)
    if None not in sources.values() or a.constancy == op.operands[0].type.shape:
        return facts
    runs = (1 if sources.get(axis) is None else run for axis, run in enumerate(facts.constancy))
    return facts._replace(constancy=tuple(runs))


def _names_runs(hint: Op) -> bool:
    return bool(hint.attrs["kind"] == "max_contiguous")


def _visit_hint(hint: Op, facts: _Facts) -> AxisFacts:
    stack = _stack(hint)
    source, believed = stack[-1].operands[0], [op for op in stack if op in facts.believed]
    if source in facts.with_runs and not any(map(_names_runs, believed)):
        return facts[source]  # `multiple_of` may speak of runs that are not promised here
    return _hinted(source, facts[source], believed)


def _stack(hint: Op) -> list[Op]:
    """It and the earlier hints on the same value, the latest first."""
    stack = [hint]
    while (inner := stack[-1].operands[0].op) is not None and inner.name == "hint":
        stack.append(inner)
    return stack


def _hinted(source: Value, a: AxisFacts, hints: list[Op]) -> AxisFacts:
    """Stacked hints are one claim: `multiple_of` speaks of the runs that `max_contiguous` names."""
    type = source.type
    claims = {
        hint.attrs["kind"]: [_lowest_bit(value) if value else 1 for value in hint.attrs["values"]]
        for hint in reversed(hints)
    }
    if runs := claims.get("max_constancy"):
        a = a._replace(constancy=tuple(map(max, a.constancy, map(min, runs, type.shape))))
    if type.element.kind in ("float", "bool"):
        return a
    if runs := claims.get("max_contiguous"):
        a = a._replace(contiguity=tuple(map(max, a.contiguity, map(min, runs, type.shape))))
    if not (multiples := claims.get("multiple_of")):
        return a
    if max(a.contiguity, default=1) > 1:
        # The user may know of longer runs than we do, and mean only where those start.
        divisibility = (
            known if run == 1 else max(known, claim if run == size else min(claim, run * a.unit))
            for known, claim, run, size in zip(
                a.divisibility, multiples, a.contiguity, type.shape, strict=True
            )
        )
        return a._replace(divisibility=tuple(divisibility))
    is_loaded = any(hint.attrs.get("loaded") for hint in hints)
    if not (is_loaded or a.constancy == type.shape or maker_of(source) in ("load", "mul")):
        return a  # it may have runs that we do not know of
    return _scattered(type, a.constancy, max(a.divisor, min(multiples)), a.span)


def maker_of(value: Value) -> str | None:
    """The name of the op that gives the value's elements."""
    while value.op and value.op.name in ("cast", "bitcast", "reshape", "broadcast"):
        value = value.op.operands[0]
    return value.op.name if value.op else None

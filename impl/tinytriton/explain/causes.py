"""Finds which argument or number keeps an access narrow.

It asks the compiler's own analysis "what if": would the access be wider if these inputs of its
address were multiples of 16, or if that one were 1? So it needs no rules of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from tinytriton.analysis.axes import MAX_VECTOR_BYTES, AxisFacts, analyse_axes
from tinytriton.analysis.flow import control_flows
from tinytriton.explain.source import snippet
from tinytriton.ir.core import Kernel, Op, Value, constant_of
from tinytriton.ir.tile_ops import ELEMENTWISE, SHAPES
from tinytriton.ir.views import Access, Loop
from tinytriton.layout.accesses import Pattern, access_pattern
from tinytriton.options import Context

ALIGNED = MAX_VECTOR_BYTES
MAX_SUSPECTS = 24
_ROLES = {"mul": "stride", "rem": "modulus", "div": "divisor"}
_ROLES |= dict.fromkeys(("lt", "le", "gt", "ge"), "bound")

Supposition = frozenset[tuple[Value, int]]


class Causes:
    def __init__(
        self,
        kernel: Kernel,
        context: Context,
        values: Mapping[str, Any],
        constants: Mapping[str, Any],
    ) -> None:
        """`values` are a launch's, by parameter. `constants` are the constexpr arguments."""
        self.kernel, self.context, self.constants = kernel, context, constants
        self.names = dict(zip(kernel.body.args, values, strict=False))  # none without a launch
        self.values = dict(zip(kernel.body.args, values.values(), strict=False))
        self._worlds: dict[Supposition, tuple[dict[Value, Value], dict[Value, AxisFacts]]] = {}
        self._sources: dict[Value, list[Value]] = defaultdict(list)
        for op in kernel.body.walk():
            for source, target in control_flows(op):
                self._sources[target].append(source)
            if op.name == "for":
                self._sources[Loop(op).index] += [Loop(op).start, Loop(op).step]
            elif op.name in ELEMENTWISE or op.name in SHAPES or op.name == "hint":
                for result in op.results:
                    self._sources[result] += op.operands

    def pattern(self, op: Op, supposed: Supposition = frozenset()) -> Pattern:
        if supposed not in self._worlds:
            self._worlds[supposed] = _analyse_supposing(self.kernel, supposed)
        mapping, facts = self._worlds[supposed]
        twin = Op(op.name, [mapping[value] for value in op.operands], attrs=op.attrs)
        return access_pattern(twin, facts, self.context)

    def of_narrow(self, op: Op, wanted: int, has_runs: bool = True) -> tuple[str, str]:
        """Why `op` takes fewer than `wanted` elements at a time, and what to do about it.

        A hint is offered only if `has_runs`: the addresses that were seen would bear it out.
        """
        suspects, now = self._suspects(op), self.pattern(op)
        guilty = [
            (value, ALIGNED)
            for value, role in suspects.items()
            if not self._is_aligned(value) and (role, self._number(value)) != ("stride", 1)
        ]
        best = min(wanted, self.pattern(op, frozenset(guilty)).vector)
        if best <= now.vector:
            if now.run < wanted:
                return self.of_scattered(op, has_runs)
            return _UNALIGNED if has_runs else ("its runs are not aligned", _ALIGN)
        for suspect in list(guilty):
            if self.pattern(op, frozenset(guilty) - {suspect}).vector >= best:
                guilty.remove(suspect)
        found = [self._misaligned(value, suspects[value], best, has_runs) for value, _ in guilty]
        causes, fixes = (dict.fromkeys(part) for part in zip(*found, strict=True))
        return " and ".join(causes), " ".join(fixes)

    def of_scattered(self, op: Op, has_runs: bool = True) -> tuple[str, str]:
        """Why neighbouring elements of `op` are not known to be neighbours in memory."""
        suspects, run = self._suspects(op), self.pattern(op).run
        strides = [
            value
            for value, role in suspects.items()
            if role == "stride" and self.pattern(op, frozenset({(value, 1)})).run > run
        ]
        if strides:
            stride = min(strides, key=lambda value: abs(self._number(value) or 1 << 62))
            if self._number(stride) == 1:
                return f"{self._name(stride, 'stride')} is not known to be 1", _SPECIALISE
            fix = "Make the array contiguous along an axis of the tile, as .contiguous() does."
            return f"{self._name(stride, 'stride')} keeps its elements apart", fix
        for value in suspects:
            if value.op and value.op.name == "load" and value.type.shape:
                fix = "If they always come in consecutive runs, say so with tl.max_contiguous."
                fix = fix if has_runs else "Sort them, or lay the array out in their order."
                return f"its addresses come from {self._name(value, 'indices')}", fix
        if not has_runs:
            fix = "Access a consecutive tile, and rearrange it with tl.reshape or tl.gather."
            return "its addresses are not consecutive", fix
        fix = "Write them as a start plus tl.arange, or promise runs with tl.max_contiguous."
        return "its addresses are not known to be consecutive", fix

    def _suspects(self, op: Op) -> dict[Value, str]:
        """The inputs that the address and the mask are computed from, each with its role."""
        pending = [(value, "offset") for value in op.operands if value.type.element.kind == "bool"]
        pending.append((Access(op).pointers, "offset"))
        roles: dict[Value, str] = {}
        while pending:
            value, role = pending.pop()
            if value not in roles or role == "stride" != roles[value]:  # the most telling role
                roles[value] = role
                name = value.op.name if value.op else ""
                role = "offset" if name in ("add", "sub") and role != "bound" else role
                pending += [(each, _ROLES.get(name, role)) for each in self._sources.get(value, ())]
        inputs = [
            (value, role)
            for value, role in roles.items()
            if value not in self._sources and self._can_suppose(value)
        ]
        inputs.sort(key=lambda item: item[0].op is None)  # blame an argument if one will do
        return dict(inputs[-MAX_SUSPECTS:])

    def _can_suppose(self, value: Value) -> bool:
        if value.type.element.kind == "pointer":
            return value in self.kernel.body.args
        is_range = value.op is not None and value.op.name == "arange"
        return value.type.element.kind in ("int", "uint") and not is_range

    def _is_aligned(self, value: Value) -> bool:
        mapping, facts = self._worlds[frozenset()]
        return facts[mapping[value]].divisor >= ALIGNED

    def _number(self, value: Value) -> int | None:
        number = constant_of(value) if value.op else self.values.get(value)
        return None if number is None else int(number)

    def _name(self, value: Value, role: str) -> str:
        number = self._number(value)
        if value.op is None:
            name = f"`{self.names.get(value, value.name) or role}`"
            is_number = number is not None and value.type.element.kind != "pointer"
            return f"the {role} {name} = {number}" if is_number else name
        if number is not None:
            names = [name for name, constant in self.constants.items() if constant == number]
            return f"the {role} " + (f"`{names[0]}` = " if len(names) == 1 else "") + str(number)
        at = value.op.location
        return f"`{snippet(at)}` on line {at.user.line}" if at else f"the {role}"

    def _misaligned(
        self, value: Value, role: str, elements: int, has_runs: bool
    ) -> tuple[str, str]:
        number, name = self._number(value), self._name(value, role)
        if value.type.element.kind == "pointer":
            if number and number % ALIGNED:
                cause = f"{name} starts {number % ALIGNED} bytes past a 16-byte boundary"
                return cause, "A slice such as x[1:] does that: pass a copy, or slice elsewhere."
            return f"{name} is not known to be aligned", _SPECIALISE
        if number is None:
            fix = "If it always is, say so with tl.multiple_of." if has_runs else _ALIGN
            return f"{name} is not known to be a multiple of {elements}", fix
        if number % elements == 0:
            fix = _SPECIALISE if number % 4 == 0 else "Make it a multiple of 4, or a tl.constexpr."
            return f"{name} is not known to be a multiple of {elements}", fix
        fault = "is odd" if number % 2 else f"is not a multiple of {elements}"
        step = max(elements, 4)  # a launch notes no smaller divisor
        padded = -(-number // step) * step
        verb = "Pad the rows" if role == "stride" else f"Choose the {role}"
        return f"{name} {fault}", f"{verb} so that it is a multiple of {step}, such as {padded}."


_SPECIALISE = "Take it out of do_not_specialize, or launch with fewer kinds of sizes."
_ALIGN = "Pad the data so that each run starts on a 16-byte boundary, then use tl.multiple_of."
_UNALIGNED = (
    "its addresses are not known to be aligned",
    "If each run starts on a 16-byte boundary, say so with tl.multiple_of.",
)


def _analyse_supposing(
    kernel: Kernel, supposed: Supposition
) -> tuple[dict[Value, Value], dict[Value, AxisFacts]]:
    """The facts of a copy in which those values are those numbers, and each value's copy."""
    mapping: dict[Value, Value] = {}
    body, numbers = kernel.body.clone(mapping), dict(supposed)
    constants = {
        value: Op("const", (), [value.type], {"value": number})
        for value, number in supposed
        if value.type.element.kind != "pointer"
    }
    body.substitute({mapping[value]: op.result for value, op in constants.items()})
    body.ops[:0] = constants.values()
    divisors = tuple(map(numbers.get, kernel.body.args, kernel.divisors))
    return mapping, analyse_axes(Kernel(kernel.name, body, divisors))

"""Integers, pointers and masks as polynomials of tile indices, loop counters, ids and arguments.

A form of an n-bit integer is right modulo 2**n, so sums and products may wrap freely. Where the
kernel widens, compares or divides a value, the form gains the condition that the value fits its
type. Conditions are checked at launch, by `ranges.py`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from tinytriton.analysis.polynomials import ZERO, Atom, Polynomial, is_index
from tinytriton.analysis.ranges import Condition
from tinytriton.ir.core import Kernel, Op, Value, constant_of
from tinytriton.ir.types import I1, I64, Element
from tinytriton.ir.views import Branch, Loop

# Past these, a value is not analysed: they keep the work linear in the kernel's size.
MAX_DEPTH = 100
MAX_ATOMS = 400
MAX_CONDITIONS = 200

UNBOUNDED = 1 << 63
_MOVES = ("broadcast", "reshape", "permute", "hint", "convert")


class NotAffineError(Exception):
    """Its text completes "the address ..." or "the mask ..."."""


class Form(NamedTuple):
    """What a value is in every launch that meets the conditions."""

    value: Polynomial = ZERO  # for a pointer, its distance in elements from `parameter`
    conditions: frozenset[Condition] = frozenset()
    parameter: int | Atom | None = None  # a position, or an address that only the kernel knows
    limits: tuple[Polynomial, ...] = ()  # a mask is true where none of these is negative

    @property
    def is_tile(self) -> bool:
        """Whether its elements differ."""
        return any(map(is_index, self.value.atoms()))

    def given(self, *conditions: Condition) -> Form:
        return self._replace(conditions=self.conditions.union(conditions))


def index_atom(axis: int, size: int) -> Atom:
    return Atom("index", axis, (Polynomial.of(size - 1),))


def not_negative(value: Polynomial, failure: str) -> Condition:
    return Condition(value, 0, UNBOUNDED, failure)


class AffineForms:
    """Finds forms on demand, and remembers them.

    If `drops_clamps`, a tile like `i % n` or `where(i < n, i, 0)` is `i`, on condition that it is.
    """

    def __init__(self, kernel: Kernel, drops_clamps: bool = True) -> None:
        self._drops_clamps = drops_clamps
        loops = [op for op in kernel.body.walk() if op.name == "for"]
        self._numbers = {loop: number for number, loop in enumerate(loops)}
        self._loop_of = {arg: loop for loop in loops for arg in loop.regions[0].args}
        self._positions = {arg: position for position, arg in enumerate(kernel.body.args)}
        self._known: dict[Value, Form | str] = {}
        self._depth = 0

    def of(self, value: Value) -> Form:
        """Raises NotAffineError."""
        if value not in self._known:
            if self._depth > MAX_DEPTH:
                raise NotAffineError("is too long a calculation")
            self._known[value] = "does not advance by the same amount in each iteration"
            self._depth += 1
            try:
                self._known[value] = _within_limits(self._derive(value))
            except NotAffineError as error:
                self._known[value] = str(error)
            self._depth -= 1
        if isinstance(form := self._known[value], str):
            raise NotAffineError(form)
        return form

    def exact(self, value: Value) -> Form:
        """The form of an integer, with the condition that it has not wrapped."""
        form, element = self.of(value), value.type.element
        if element is I1:
            raise NotAffineError("uses a bool as a number")
        if value in self._positions or constant_of(value) is not None:
            return form
        return form.given(_fits(form.value, element))

    def counter(self, loop: Op) -> Atom:
        """The finished iterations of a `for`. It has the conditions of the loop's index."""
        return Atom("counter", self._numbers[loop], (self._iterations(loop, -1).value,))

    def _derive(self, value: Value) -> Form:
        op, element = value.op, value.type.element
        if element.kind == "float":
            raise NotAffineError("depends on a float")
        if op is None:
            return self._argument(value)
        if op.name in _MOVES:
            return _rearranged(op, self.of(op.operands[0]))
        if op.name == "load":
            raise NotAffineError("depends on a value loaded from memory")
        if op.name == "for":
            position = op.results.index(value)
            return _sum(self.of(Loop(op).initial[position]), self._total_advance(op, position))
        if op.name == "if" and element is not I1:
            position = op.results.index(value)
            form = self._choice(
                Branch(op).condition, *(arm.yielded[position] for arm in op.regions)
            )
        else:
            form = self._mask(op) if element is I1 else self._number(op)
        if form is None:
            raise NotAffineError(f"depends on `{op.name}` in a way that is not affine")
        return form

    def _argument(self, value: Value) -> Form:
        element = value.type.element
        if element is I1:
            raise NotAffineError("depends on a bool variable")
        if (position := self._positions.get(value)) is not None:
            if element.kind == "pointer":
                return Form(parameter=position)
            return Form(Polynomial.of(Atom("parameter", position, (), element.name)))
        if (loop := self._loop_of.get(value)) is None:
            raise NotAffineError("changes in a `while` loop")
        last = self._iterations(loop, -1)
        counter = self.counter(loop)
        view = Loop(loop)
        if value is view.index:
            first, step = self.of(view.start), self.of(view.step)
        else:
            position = view.carried.index(value)
            first, step = self.of(view.initial[position]), self._advance(loop, position)
        return _sum(first, _combine(step.value * Polynomial.of(counter), step, last))

    def _iterations(self, loop: Op, extra: int = 0) -> Form:
        """How many times the loop runs, plus `extra`. Any number below 1 stands for 0."""
        start, stop, step = map(self.exact, Loop(loop).bounds)
        sign = -1 if (step.value.constant or 0) < 0 else 1
        distance, stride = (stop.value - start.value) * sign, step.value * sign
        count = _call("div", distance + stride * (1 + extra) - 1, stride, "i64")
        return _combine(count, start, stop, step).given(
            not_negative(stride - 1, "a loop's step is not positive"),
            _fits(distance, Loop(loop).index.type.element),
        )

    def _advance(self, loop: Op, position: int) -> Form:
        """What each iteration adds to a carried value."""
        origin, value = Loop(loop).carried[position], Loop(loop).following[position]
        total = Form()
        while value is not origin:
            op = value.op
            if op is None or op.name not in ("add", "sub", "addptr", "hint", "for"):
                raise NotAffineError("does not advance by the same amount in each iteration")
            if op.name == "for":
                inner = op.results.index(value)
                value, step = Loop(op).initial[inner], self._total_advance(op, inner)
            elif op.name == "hint":
                value, step = op.operands[0], Form()
            else:
                value, amount = op.operands
                if op.name == "add" and amount is origin:
                    value, amount = amount, value
                step = self.exact(amount) if op.name == "addptr" else self.of(amount)
            total = _sum(total, step, -1 if op.name == "sub" else 1)
        own = ("counter", self._numbers[loop])
        if any(atom[:2] == own for atom in total.value.nested_atoms()):
            raise NotAffineError("does not advance by the same amount in each iteration")
        return total

    def _total_advance(self, loop: Op, position: int) -> Form:
        step, count = self._advance(loop, position), self._iterations(loop)
        return _combine(step.value * _call("max", count.value, ZERO, "i64"), step, count)

    def _mask(self, op: Op) -> Form | None:
        if op.name == "const":
            return Form(limits=() if op.attrs["value"] else (Polynomial.of(-1),))
        if op.name == "and":
            a, b = map(self.of, op.operands)
            return _combine(ZERO, a, b)._replace(limits=tuple(dict.fromkeys(a.limits + b.limits)))
        if op.name not in ("lt", "le", "gt", "ge"):
            return None
        low, high = map(self.exact, op.operands[:: 1 if op.name[0] == "l" else -1])
        limit = high.value - low.value - int(op.name[1] == "t")
        return _combine(ZERO, low, high)._replace(limits=(limit,))

    def _number(self, op: Op) -> Form | None:
        operands = op.operands
        match op.name:
            case "const" if op.result.type.element.kind != "pointer":
                return Form(Polynomial.of(int(op.attrs["value"])))
            case "program_id" | "num_programs":
                return Form(Polynomial.of(Atom(op.name, op.attrs["axis"])))
            case "arange":
                size = op.result.type.size
                index = Polynomial.of(index_atom(0, size)) if size > 1 else ZERO
                return Form(index + op.attrs["start"])
            case "add" | "sub":
                return _sum(self.of(operands[0]), self.of(operands[1]), 1 - 2 * (op.name == "sub"))
            case "neg":
                return _sum(Form(), self.of(operands[0]), -1)
            case "addptr":
                return _sum(self.of(operands[0]), self.exact(operands[1]))
            case "mul":
                a, b = map(self.of, operands)
                return _combine(a.value * b.value, a, b)
            case "cast":
                widens = op.result.type.element.bits > operands[0].type.element.bits
                return self.exact(operands[0]) if widens else self.of(operands[0])
            case "bitcast" if "pointer" not in {
                v.type.element.kind for v in (*operands, op.result)
            }:
                return self.of(operands[0])
            case "div" | "rem" | "min" | "max":
                a, b = map(self.exact, operands)
                return self._piecewise(op.name, a, b, op)
            case "shl" | "shr" | "and":
                return self._bitwise(op)
            case "select":
                return self._choice(*operands)
        return None

    def _choice(self, condition: Value, a: Value, b: Value) -> Form | None:
        """A `select`, or a result of an `if`."""
        mask = self.of(condition)
        if any(is_index(atom) for limit in mask.limits for atom in limit.atoms()):
            failure = "an index is replaced by `where` in some tiles"
            always = (not_negative(limit, failure) for limit in mask.limits)
            return self.of(a).given(*mask.conditions, *always) if self._drops_clamps else None
        element = a.type.element
        if len(mask.limits) != 1 or element.kind == "pointer":
            return None
        then, otherwise = self.exact(a), self.exact(b)
        if then.is_tile or otherwise.is_tile:
            return None
        atom = Atom("select", 0, (then.value, otherwise.value, *mask.limits), element.name)
        return _combine(Polynomial.of(atom), then, otherwise, mask).given(
            _fits(mask.limits[0], I64)
        )

    def _bitwise(self, op: Op) -> Form | None:
        """Shifts and low-bit masks are products, quotients and remainders."""
        number = constant_of(op.operands[1])
        if number is None or number < 0:
            return None
        power = number + 1 if op.name == "and" else 1 << min(number, 64)
        if power & (power - 1) or power >> (op.result.type.element.bits - 1):
            return None
        if op.name == "shl":
            return _sum(Form(), self.of(op.operands[0]), power)
        a = self.exact(op.operands[0])
        a = a.given(not_negative(a.value, "a negative index is shifted or masked"))
        name = "div" if op.name == "shr" else "rem"
        return self._piecewise(name, a, Form(Polynomial.of(power)), op)

    def _piecewise(self, name: str, a: Form, b: Form, op: Op) -> Form | None:
        """A div, rem, min or max."""
        if name in ("min", "max") and b.is_tile:
            a, b = b, a
        if not a.is_tile and not b.is_tile:
            form = _combine(_call(name, a.value, b.value, op.result.type.element.name), a, b)
            positive = not_negative(b.value - 1, "an index is divided by less than 1")
            return form.given(positive) if name in ("div", "rem") else form
        if name == "div" or b.is_tile or not self._drops_clamps:
            return None
        if name == "rem":
            limits, failure = [a.value, b.value - a.value - 1], "an index wraps round by `%`"
        else:
            margin = b.value - a.value if name == "min" else a.value - b.value
            limits, failure = [margin], "an index is clamped in some tiles"
        return _combine(a.value, a, b).given(*(not_negative(limit, failure) for limit in limits))


def _within_limits(form: Form) -> Form:
    atoms = (atom for part in (form.value, *form.limits) for atom in part.nested_atoms())
    if len(form.conditions) > MAX_CONDITIONS or any(islice(atoms, MAX_ATOMS, None)):
        raise NotAffineError("is too long a calculation")
    return form


def _fits(value: Polynomial, element: Element) -> Condition:
    low = -(1 << element.bits - 1) if element.kind == "int" else 0
    failure = f"an index or offset may wrap in {element.bits} bits"
    return Condition(value, low, low + (1 << element.bits) - 1, failure)


def _combine(value: Polynomial, a: Form, *others: Form) -> Form:
    return Form(value, a.conditions.union(*(form.conditions for form in others)), a.parameter)


def _sum(a: Form, b: Form, scale: int = 1) -> Form:
    return _combine(a.value + (b.value if scale == 1 else b.value * scale), a, b)


def _call(name: str, a: Polynomial, b: Polynomial, type: str) -> Polynomial:
    if name == "div" and b.constant == 1:
        return a
    return Polynomial.of(Atom(name, 0, (a, b), type))


def _rearranged(op: Op, form: Form) -> Form:
    """Renames the tile indices. The conditions hold of all elements, wherever those move."""
    if op.name in ("broadcast", "hint", "convert"):
        return form
    old, new = op.operands[0].type.shape, op.result.type.shape
    mapping = {index_atom(axis, size): ZERO for axis, size in enumerate(old) if size > 1}
    for axis, size in enumerate(new):
        if size > 1:
            source, scale = (
                (op.attrs["order"][axis], 1) if op.name == "permute" else _part_of(old, new, axis)
            )
            index = Polynomial([((index_atom(axis, size),), scale)])
            mapping[index_atom(source, old[source])] += index
    limits = tuple(limit.substitute(mapping) for limit in form.limits)
    return form._replace(value=form.value.substitute(mapping), limits=limits)


def _part_of(old: tuple[int, ...], new: tuple[int, ...], axis: int) -> tuple[int, int]:
    """The old axis that a new one of a reshape runs along, and in what steps."""
    stride = math.prod(new[axis + 1 :])
    for source, size in enumerate(old):
        old_stride = math.prod(old[source + 1 :])
        if old_stride <= stride and stride * new[axis] <= old_stride * size:
            return source, stride // old_stride
    raise NotAffineError("passes through a reshape that merges axes")


def all_conditions(*groups: Iterable[Condition]) -> tuple[Condition, ...]:
    """Without repeats, and in the same order in every process."""
    return tuple(sorted(frozenset().union(*groups), key=lambda item: (item.failure, item[:3])))

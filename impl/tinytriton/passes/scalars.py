"""Turns polynomials back into scalar ops, each outside every loop that it does not depend on."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from functools import reduce

from tinytriton.analysis.guards import Guard
from tinytriton.analysis.polynomials import Atom, Polynomial, Term
from tinytriton.errors import Location
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value, constant_of
from tinytriton.ir.types import I1, I64, SCALARS, Scalar, Type
from tinytriton.ir.views import Loop
from tinytriton.passes.emit import arithmetic, convert, unsigned


class ScalarBuilder:
    def __init__(self, kernel: Kernel, values: Sequence[Value] = ()) -> None:
        """`values` are those that atoms of the kind "value" stand for."""
        self._body, self._values = kernel.body, values
        self._loops = [Loop(op) for op in kernel.body.walk() if op.name == "for"]
        self._blocks = kernel.body.blocks()
        self._homes = {
            value: number
            for number, block in enumerate(self._blocks)
            for value in (*block.args, *(result for op in block.ops for result in op.results))
        }
        self._emitted: dict[tuple[Polynomial, Scalar] | Atom, Value] = {}
        self._location: Location | None = None

    def visit(self, wanted: Container[Op], block: Block | None = None) -> Iterator[Op]:
        """Stops at each wanted op in program order. What is emitted meanwhile comes before it."""
        block = block or self._body
        ops, block.ops = block.ops, []
        for op in ops:
            if op in wanted:
                self._location = op.location
                yield op
            for region in op.regions:
                yield from self.visit(wanted, region)
            block.ops.append(op)

    def emit(self, polynomial: Polynomial, element: Scalar) -> Value:
        """Its value modulo the width of `element`."""
        if (key := (polynomial, element)) not in self._emitted:
            self._emitted[key] = self._sum(polynomial, element)
        return self._emitted[key]

    def test(self, guards: Sequence[Guard]) -> Value:
        """Whether all of them hold."""
        holds = self._builder(0).const(True, Type(I1))
        homes = {each: max(map(self._home, each.value.terms), default=0) for each in guards}
        for guard in sorted(guards, key=lambda guard: (homes[guard], guard)):
            builder = self._builder(homes[guard])
            value, most = (self.emit(each, I64) for each in guard)
            # One unsigned comparison tests both ends, unless the range is empty.
            tests = [
                builder.value("le", [unsigned(builder, value), unsigned(builder, most)], Type(I1))
            ]
            if (guard.most.constant or -1) < 0:
                tests.append(builder.value("ge", [most, builder.const(0, most.type)], Type(I1)))
            for test in tests:
                holds = arithmetic(builder, "and", holds, test)
        return holds

    def _builder(self, block_number: int) -> Builder:
        return Builder(self._blocks[block_number], self._location)

    def _home(self, term: Term) -> int:
        """The outermost block that knows all its atoms."""
        atoms = list(Polynomial([term]).nested_atoms())
        values = [self._loops[atom.number].index for atom in atoms if atom.kind == "counter"]
        values += [self._values[atom.number] for atom in atoms if atom.kind == "value"]
        return max((self._homes[value] for value in values), default=0)

    def _sum(self, polynomial: Polynomial, element: Scalar) -> Value:
        terms = sorted(polynomial.terms, key=lambda term: (self._home(term), not term[0]))
        if len(terms) <= 1:
            return self._product(terms[0] if terms else ((), 0), element)
        outer, last = (self.emit(Polynomial(part), element) for part in (terms[:-1], terms[-1:]))
        return arithmetic(self._builder(self._home(terms[-1])), "add", outer, last)

    def _product(self, term: Term, element: Scalar) -> Value:
        (atoms, factor), type = term, Type(element)
        builder, values = self._builder(self._home(term)), []
        for atom in atoms:
            step = atom.kind == "counter" and constant_of(self._loops[atom.number].step)
            if step and step > 0 and factor % step == 0:  # saves dividing by the step
                values.append(convert(builder, self._progress(atom.number), type))
                factor //= step
            else:
                values.append(convert(builder, self._atom(atom), type))
        if factor != 1 or not values:
            values.append(builder.const(_wrap(factor, element), type))
        return reduce(lambda a, b: arithmetic(builder, "mul", a, b), values)

    def _progress(self, number: int) -> Value:
        """How far a loop's index is from its start."""
        loop = self._loops[number]
        index, start = loop.index, loop.start
        if constant_of(start) == 0:
            return index
        return arithmetic(self._builder(self._homes[index]), "sub", index, start)

    def _atom(self, atom: Atom) -> Value:
        if atom not in self._emitted:
            self._emitted[atom] = self._compute(atom)
        return self._emitted[atom]

    def _compute(self, atom: Atom) -> Value:
        builder, element = self._builder(self._home(((atom,), 1))), SCALARS[atom.type]
        match atom.kind:
            case "parameter":
                return self._body.args[atom.number]
            case "value":
                return self._values[atom.number]
            case "program_id" | "num_programs":
                return builder.value(atom.kind, (), Type(element), axis=atom.number)
            case "counter":
                step = self._loops[atom.number].step
                return arithmetic(builder, "div", self._progress(atom.number), step)
        a, b = (self.emit(operand, element) for operand in atom.operands[:2])
        if atom.kind == "select":
            limit = self.emit(atom.operands[2], I64)
            holds = builder.value("ge", (limit, builder.const(0, limit.type)), Type(I1))
            return builder.value("select", (holds, a, b), a.type)
        return arithmetic(builder, atom.kind, a, b)


def _wrap(number: int, element: Scalar) -> int:
    low = -(1 << element.bits - 1) if element.kind == "int" else 0
    return (number - low) % (1 << element.bits) + low

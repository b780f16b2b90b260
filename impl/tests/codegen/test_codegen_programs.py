"""Random programs for one thread, run on this CPU. The simulator never sees what they test:
constant offsets, known bits, shared comparisons and packed elements, across branches and loops."""

import random

import numpy as np
import pytest
from on_host import run_on_host

from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel
from tinytriton.ir.launch import LaunchDescription
from tinytriton.ir.types import I1, I8, I16, I32, I64, U8, U16, U32, U64, Type
from tinytriton.ir.views import Loop
from tinytriton.numerics import evaluate, numpy_dtype

INTEGERS = (I8, U8, I16, U16, I32, U32, I64, U64)
FAMILIES = {str(each): (each,) for each in (I8, U8, U16, I32, U32, I64)}
FAMILIES |= {"packed": (U8, I8, U16, I16, U32), "addresses": (I32, I64), "mixed": INTEGERS}
DIVISORS, ROWS = (1, 16, 64), 48


class Program:
    """Each step adds an array of registers, mostly made from recent ones."""

    def __init__(self, rng, elements):
        self.rng, self.elements, self.size = rng, elements, rng.choice([2, 4, 8])
        block = Block([Type(rng.choice(elements)) for _ in DIVISORS])
        self.build, self.values, self.depth = Builder(block), list(block.args), 0
        self.shown = self.steps(40)
        self.build.op("yield", self.shown)
        self.kernel = Kernel("f", block, DIVISORS, LaunchDescription(threads=32))

    def steps(self, count):
        kinds = [self.arithmetic] * 8 + [self.cast, self.repack, self.pick, self.select] * 2
        kinds += [self.branch, self.loop] if self.depth < 2 else []
        shown = []
        for _ in range(count):
            self.values.append(value := self.rng.choice(kinds)())
            shown += [value, self.as_(value, self.rng.choice([I1, *INTEGERS])), self.compare()]
            if self.rng.random() < 0.2:
                self.values.append(self.rng.choice(self.values[:3]))
        return shown

    def array(self, element):
        return Type(element, (self.size,))

    def as_(self, value, element):
        if value.type.element is element:
            return value
        return self.build.value("cast", [value], value.type.of(element))

    def recent(self, element=None):
        value = self.rng.choice(self.values[-6:])
        value = self.as_(value, element or value.type.element)
        if value.type.shape:
            return value
        spread = (0,) * self.size
        return self.build.value("pick", [value], self.array(value.type.element), indices=spread)

    def constants(self, element, choices):
        count = self.rng.choice([1, self.size])
        numbers = np.array([self.rng.choice(choices) % 2**64 for _ in range(count)], np.uint64)
        numbers = np.resize(numbers.astype(numpy_dtype(element)), self.size)
        return self.build.const(tuple(numbers.tolist()), self.array(element))

    def operand(self, element):
        top = 1 << element.bits - 1
        if self.rng.random() < 0.4:
            return self.recent(element)
        return self.constants(element, [0, 1, 2, 3, 7, 15, 16, 48, 127, -1, -16, top, top - 1])

    def arithmetic(self):
        names = "add add add sub mul xor or and and shl shr shr div rem min max"
        name, left = self.rng.choice(names.split()), self.recent()
        element = left.type.element
        if name in ("shl", "shr"):
            right = self.constants(element, [0, 1, 3, 4, element.bits - 1])
        elif name in ("div", "rem"):
            right = self.constants(element, [1, 2, 3, 16])
        else:
            right = self.operand(element)
        return self.build.value(name, [left, right], left.type)

    def cast(self):
        return self.recent(self.rng.choice(self.elements))

    def pick(self, source=None):
        """Runs of neighbours, as layouts take them, or any."""
        source, run = source or self.recent(), self.rng.choice([1, 2, 2, self.size])
        starts = [self.rng.randrange(source.type.size // run) * run for _ in range(self.size)]
        indices = tuple(starts[i // run] + i % run for i in range(self.size))
        return self.build.value("pick", [source], self.array(source.type.element), indices=indices)

    def repack(self):
        source, element = self.recent(self.rng.choice(INTEGERS)), self.rng.choice(self.elements)
        copies = tuple(range(self.size)) * 8
        source = self.build.value(
            "pick", [source], Type(source.type.element, (len(copies),)), indices=copies
        )
        count = len(copies) * source.type.element.bits // element.bits
        return self.pick(self.build.value("bitcast", [source], Type(element, (count,))))

    def compare(self):
        name, left = self.rng.choice(["lt", "lt", "le", "gt", "ge", "eq", "ne"]), self.recent()
        right = self.rng.choice([self.recent, self.operand])(left.type.element)
        return self.build.value(name, [left, right], self.array(I1))

    def select(self):
        mask, kept = self.compare(), self.recent()
        if self.rng.random() < 0.5:
            name = self.rng.choice(["and", "or", "xor"])
            mask = self.pick(self.build.value(name, [mask, self.compare()], mask.type))
        return self.build.value("select", [mask, kept, self.operand(kept.type.element)], kept.type)

    def region(self, arguments, last):
        outer, self.depth = list(self.values), self.depth + 1
        with self.build.inside(Block(arguments)) as block:
            self.values += block.args
            self.steps(self.rng.randrange(4))
            self.build.op("yield", [last(block)])
        self.values, self.depth = outer, self.depth - 1
        return block

    def branch(self):
        type = self.recent().type
        condition = self.build.value("pick", [self.compare()], Type(I1), indices=(0,))
        arms = [self.region([], lambda _: self.recent(type.element)) for _ in range(2)]
        return self.build.op("if", [condition], [type], arms).result

    def loop(self):
        initial = self.recent()
        step = self.operand(initial.type.element)

        def following(body):
            if self.rng.random() < 0.5:
                return self.build.value("add", [body.args[1], step], initial.type)
            return self.recent(initial.type.element)

        bounds = [self.rng.choice(each) for each in ([0, 4], [0, 9], [2, 4])]
        bounds = [self.build.const(number, Type(I32)) for number in bounds]
        body = self.region([Type(I32), initial.type], following)
        return self.build.op("for", [*bounds, initial], [initial.type], [body]).result


def run_in_numpy(block, known, arguments=()):
    """Every value is [rows, registers]."""
    known.update(zip(block.args, arguments, strict=True))
    for op in block.ops[:-1]:
        given, type = [known[value] for value in op.operands], op.result.type
        if op.name == "const":
            result = np.array(op.attrs["value"], numpy_dtype(type.element))
        elif op.name == "pick":
            result = given[0][:, op.attrs["indices"]]
        elif op.name == "bitcast":
            result = given[0].copy().view(numpy_dtype(type.element))
        elif op.name == "if":
            result = np.where(given[0], *(run_in_numpy(arm, known)[0] for arm in op.regions))
        elif op.name == "for":
            *bounds, result = given
            for index in range(*(bound[0, 0] for bound in bounds)):
                indices = np.full((ROWS, 1), index, np.int32)
                (result,) = run_in_numpy(Loop(op).body, known, [indices, result])
        else:
            result = evaluate(op, given)
        known[op.result] = np.broadcast_to(result, (ROWS, type.size))
    return [known[value] for value in block.yielded]


def arguments_for(kernel, seed):
    """Multiples of their divisors: the extremes, small numbers that are often equal, and any."""
    generator, columns = np.random.default_rng(seed), []
    for argument, divisor in zip(kernel.body.args, DIVISORS, strict=True):
        top = 1 << argument.type.element.bits - 1
        noise = generator.integers(0, 2**64, ROWS, np.uint64)
        noise[:16] = generator.choice(np.array([0, top - 1, top, 2**64 - 1], np.uint64), 16)
        noise[16:32] %= np.uint64(128)
        multiples = noise // np.uint64(divisor) * np.uint64(divisor)
        columns.append(multiples.astype(numpy_dtype(argument.type.element)))
    return columns


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(8))
def test_no_shortcut_of_code_generation_changes_a_value(family, seed):
    program = Program(random.Random(seed), FAMILIES[family])
    columns = arguments_for(program.kernel, seed)
    expected = run_in_numpy(program.kernel.body, {}, [column[:, None] for column in columns])
    actual = run_on_host(program.kernel, *columns)
    for value, got, right in zip(program.shown, actual, expected, strict=True):
        np.testing.assert_array_equal(got, right, str(value.op))

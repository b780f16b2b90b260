"""The state of a kernel that is being written, and the table of rules that add to it.

Results must not depend on the order of a sum or on a fused multiply-add. So floats are whole
numbers with a known bound, which stays where their type is exact. In some kernels floats are
anything at all instead; those have no dot, run without fusion, and make floats whole to sum them.
"""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeVar

from tilespec.fuzz.program import Statement, Variable, names_in, walk

Shape = tuple[int, ...]
Item = TypeVar("Item")

SMALL = 4  # the bound of loaded floats
EXACT_UP_TO = {"float16": 2**11, "bfloat16": 2**8, "float32": 2**22, "float64": 2**22}
FLOATS = ("float32", "float32", "float32", "float16", "float16", "bfloat16", "float64")
INTEGERS = (*["int32"] * 5, "int64", "int8", "int16", "uint8", "uint16", "uint32", "uint64")
NUMBERS = FLOATS * 2 + INTEGERS


class Index(NamedTuple):
    """An integer expression, and the least and the greatest value that it can have."""

    text: str
    low: int
    high: int


Rule = Callable[["Writer"], object]
_RULES: dict[Rule, float] = {}


def rule(weight: float) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        _RULES[function] = weight
        return function

    return register


def array_expression(dtype: str, size: int, seed: int, any_floats: bool = False) -> str:
    draw = f"np.random.default_rng({seed})"
    if dtype == "int1":
        return f"{draw}.random({size}) < 0.5"
    if "float" not in dtype:
        return f"cast({draw}.integers(-100, 100, {size}), {dtype})"
    if any_floats:
        special = f"{draw}.choice([1, 0, inf, nan], {size}, p=[0.96, 0.02, 0.01, 0.01])"
        return f"cast({draw}.normal(0, 9, {size}) * {special}, {dtype})"
    return f"cast({draw}.integers(-{SMALL}, {SMALL + 1}, {size}), {dtype})"


class Writer:
    def __init__(self, rng: random.Random, fresh: Callable[[Writer, str, Shape], Variable]) -> None:
        """`fresh` defines a variable that depends on no other."""
        self.rng, self._fresh = rng, fresh
        self.any_floats = self.chance(0.2)
        self.starts_with_matmul = not self.any_floats and self.chance(0.35)
        # Hopper's schedules ask for aligned arrays and whole warpgroups, which chance rarely gives.
        self.tidy = self.chance(0.65 if self.starts_with_matmul else 0.2)
        self.num_warps = self.pick([4, 4, 8] if self.tidy else [1, 1, 2, 4, 4, 8])
        self.grid = (self.pick([1, 1, 2, 3]), self.pick([1, 1, 1, 2]))
        self.largest = min(4096, 1024 * self.num_warps)  # elements in a tile
        self.statements: list[Statement] = []
        self.arguments: dict[str, str] = {}
        self.variables: list[Variable] = []
        self.counters: list[Index] = []  # of the enclosing loops
        self.depth = 0
        self._taken: Counter[str] = Counter()

    def pick(self, choices: Sequence[Item]) -> Item:
        return self.rng.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def apply_rules(self, count: int) -> None:
        # Sorted, so that a seed means one kernel whatever the order of imports.
        rules = sorted(_RULES, key=lambda rule: rule.__name__)
        for chosen in self.rng.choices(rules, [_RULES[rule] for rule in rules], k=count):
            chosen(self)

    def name(self, stem: str) -> str:
        self._taken[stem] += 1
        return f"{stem}{self._taken[stem]}"

    def line(self, text: str) -> None:
        self.statements.append(Statement(text))

    def define(self, text: str, dtype: str, shape: Shape, bound: int | None = None) -> Variable:
        exact = bound is not None and bound <= EXACT_UP_TO.get(dtype, -1)
        variable = Variable(self.name("v"), dtype, shape, bound if exact else None)
        self.statements.append(Statement(f"{variable} = {text}", variable))
        self.variables.append(variable)
        return variable

    def like(self, model: Variable, text: str, shape: Shape | None = None) -> Variable:
        return self.define(text, model.dtype, model.shape if shape is None else shape, model.bound)

    @contextmanager
    def block(self, counter: Index | None = None) -> Iterator[list[Statement]]:
        outer = self.statements, self.variables, self.counters, self.depth
        self.statements, self.variables, self.depth = [], list(self.variables), self.depth + 1
        self.counters = self.counters + ([counter] if counter else [])
        yield self.statements
        self.statements, self.variables, self.counters, self.depth = outer

    def unused(self) -> list[Variable]:
        """The variables of this block that nothing has read."""
        read = names_in(
            replace(s, text=s.text.partition(" = ")[2]) if s.defines else s
            for s in walk(self.statements)
        )
        return [s.defines for s in self.statements if s.defines and s.defines.name not in read]

    # Arguments

    def argument(self, stem: str, expression: str) -> str:
        name = self.name(stem)
        self.arguments[name] = expression
        return name

    def number(self, value: int, at_run_time: float = 0.5) -> str:
        return self.argument("n", str(value)) if self.chance(at_run_time) else str(value)

    def _misalignment(self) -> int:
        return 0 if self.tidy else self.pick([0] * 8 + [1, 2, 4])

    def input(self, dtype: str, size: int) -> str:
        skip = self._misalignment()
        array = array_expression(dtype, size + skip, self.rng.randrange(1000), self.any_floats)
        return self.argument("x", f"({array})[{skip}:]" if skip else array)

    def output(self, dtype: str, size: int) -> str:
        skip = self._misalignment()
        return self.argument("out", f"np.ones({size + skip}, {dtype})" + f"[{skip}:]" * bool(skip))

    # Operands

    def shape(self, rank: int | None = None) -> Shape:
        rank = self.pick([0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4]) if rank is None else rank
        lengths = [1, 2, 4, 8, 16, 16, 32, 32, 64, 128] + [256, 512, 1024, 2048] * (rank == 1)
        while math.prod(shape := tuple(self.pick(lengths) for _ in range(rank))) > self.largest:
            pass
        return shape

    def operand(
        self,
        dtypes: Sequence[str] = NUMBERS,
        shape: Shape | None = None,
        fits: Callable[[Shape], object] = lambda shape: True,
    ) -> Variable:
        """A recent variable, converted and broadcast as needed, or else a new one."""

        def suits(v: Variable) -> bool:
            return bool(fits(v.shape)) if shape is None else _broadcasts(v.shape, shape)

        candidates = list(filter(suits, self.variables))
        if not candidates or self.chance(0.15 if shape is None else 0.35):
            while shape is None:
                shape = drawn if fits(drawn := self.shape()) else None
            return self._fresh(self, self.pick(dtypes), shape)
        variable = candidates[-1] if self.chance(0.6) else self.pick(candidates)
        if variable.dtype not in dtypes:
            variable = self.cast(variable, self.pick(dtypes))
        if shape is not None and variable.shape != shape:
            padding = "None, " * (len(shape) - len(variable.shape)) + ":, " * len(variable.shape)
            source = (
                f"{variable}[{padding[:-2]}]" if 0 < len(variable.shape) < len(shape) else variable
            )
            variable = self.like(variable, f"tl.broadcast_to({source}, {shape})", shape)
        return variable

    def cast(self, variable: Variable, dtype: str) -> Variable:
        text, bound = str(variable), variable.bound
        if variable.dtype == dtype:
            return variable
        if variable.is_float and "float" not in dtype and dtype != "int1":
            text = _as_integer(variable)
        elif "float" in dtype and not self.any_floats:
            if variable.dtype == "int1":
                bound = SMALL
            elif bound is None or bound > EXACT_UP_TO[dtype]:
                text, bound = f"({_as_integer(variable)} % {SMALL + 1})", SMALL
        return self.define(f"{text}.to(tl.{dtype})", dtype, variable.shape, bound)

    def within(self, variable: Variable, bound: int) -> Variable:
        """A float as a whole number of at most that magnitude, or SMALL. Integers may wrap."""
        if not variable.is_float or (variable.bound or math.inf) <= max(bound, SMALL):
            return variable
        text = f"({_as_integer(variable)} % {SMALL + 1}).to(tl.{variable.dtype})"
        return self.define(text, variable.dtype, variable.shape, SMALL)


def _as_integer(variable: Variable) -> str:
    if variable.is_float and variable.bound is None:  # NaN and huge values have no integer
        return f"tl.minimum(tl.maximum({variable}, -999.0), 999.0).to(tl.int32)"
    return f"{variable}.to(tl.int32)"


def _broadcasts(shape: Shape, to: Shape) -> bool:
    pairs = zip(shape[::-1], to[::-1], strict=False)
    return len(shape) <= len(to) and all(have in (1, want) for have, want in pairs)

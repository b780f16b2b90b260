"""What each op of thread IR costs, apart from the memory traffic that only a run can show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from tinytriton.explain.costs import SCHEDULERS, Work
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.targets import WARP_SIZE

_FREE = ("const", "pick", "bitcast", "get", "set", "variable", "shared_buffer")
# Cycles of a scheduler per register, from the CUDA programming guide's table of throughputs.
_SLOW = {"math": 8, "div_approx": 8, "div": 16, "rem": 16, "cast": 2, "shuffle": 4}
_LATENCIES = {"barrier": 30, "shuffle": 25, "load_shared": 25, "load_matrix": 25, "wgmma_wait": 60}
_MMA_PRODUCTS = 16 * 8 * 16  # per warp and step; any type takes as long per 32 bytes of depth
_MMA_SHARE = 0.62  # of the peak, on a GPU that has wgmma


def price_list(kernel: Kernel, has_wgmma: bool) -> dict[Op, Work]:
    """For one warp to run each op once."""
    computed = _Arithmetic(kernel).computed()
    return {op: _price(op, computed[op], has_wgmma) for op in kernel.body.walk()}


def _price(op: Op, registers: int, has_wgmma: bool) -> Work:
    if op.name in _FREE:
        return Work()
    if op.name == "mma":
        steps = len(op.attrs["steps"])
        return Work(steps, steps * _MMA_PRODUCTS / (_MMA_SHARE if has_wgmma else 1))
    if op.name == "wgmma":
        pieces = len(op.attrs["steps"]) * op.attrs["n"] // 8  # each the size of an mma
        return Work(1, pieces * _MMA_PRODUCTS, shared=2 * pieces / SCHEDULERS)
    if op.name == "shuffle":
        return Work(op.result.type.size * _SLOW[op.name])
    return Work(registers * _rate(op) if op.name in ELEMENTWISE else 1)


def _rate(op: Op) -> float:
    element, source = op.result.type.element, op.operands[-1].op
    is_by_constant = source is not None and source.name == "const"
    if element.kind == "float":
        return _SLOW.get(op.name, element.bits / 32)
    if op.name in ("add", "addptr") and is_by_constant:  # mostly an instruction's own offset
        return 0
    return _SLOW[op.name] if op.name in ("div", "rem") and not is_by_constant else 1


class _Register(NamedTuple):
    op: Op | None  # None if no arithmetic makes it, or none inside the loop
    inputs: tuple[int, ...]
    depth: int  # of the innermost loop in which it changes


class _Arithmetic:
    """LLVM and ptxas drop registers that are unused or repeated, and hoist the invariant ones."""

    def __init__(self, kernel: Kernel) -> None:
        self.registers: list[_Register] = []
        self.numbers: dict[Hashable, int] = {}
        self.values: dict[Value, list[int]] = {}
        self.wanted: set[int] = set()
        self._visit(kernel.body, 0)

    def computed(self) -> Counter[Op]:
        """How many of each op's registers are left."""
        for number in reversed(range(len(self.registers))):
            if number in self.wanted:
                self.wanted.update(self.registers[number].inputs)
        return Counter(op for number in self.wanted if (op := self.registers[number].op))

    def _visit(self, block: Block, depth: int) -> None:
        for value in block.args:
            self._opaque(value, depth)
        for op in block.ops:
            operands = [self.values[value] for value in op.operands]
            if op.name == "pick":
                joined = [number for operand in operands for number in operand]
                self.values[op.result] = [joined[index] for index in op.attrs["indices"]]
            elif op.name == "const":
                value, size = op.attrs["value"], op.result.type.size
                items = value if isinstance(value, tuple) else (value,) * size
                self.values[op.result] = [self._number(item, None, (), 0) for item in items]
            elif op.name in ELEMENTWISE and op.name != "bitcast":
                self._elementwise(op, operands, depth)
            else:
                self.wanted.update(*operands)
                for region in op.regions:
                    self._visit(region, depth + (op.name in ("for", "while")))
                for result in op.results:
                    self._opaque(result, depth)

    def _elementwise(self, op: Op, operands: list[list[int]], depth: int) -> None:
        numbers, kind = [], (op.name, op.result.type.element, op.attrs.get("function"))
        for index in range(op.result.type.size):
            inputs = tuple(operand[index % len(operand)] for operand in operands)
            changes = max(self.registers[number].depth for number in inputs)
            owner = op if changes == depth else None
            numbers.append(self._number((kind, inputs), owner, inputs, changes))
        self.values[op.result] = numbers

    def _opaque(self, value: Value, depth: int) -> None:
        keys = ((value, index) for index in range(value.type.size))
        self.values[value] = [self._number(key, None, (), depth) for key in keys]

    def _number(self, key: Hashable, op: Op | None, inputs: tuple[int, ...], depth: int) -> int:
        if key not in self.numbers:
            self.numbers[key] = len(self.registers)
            self.registers.append(_Register(op, inputs, depth))
        return self.numbers[key]


def spilling(size: int) -> Work:
    """For a warp whose threads each store that many bytes, and load them again."""
    words = size // 4
    return Work(2 * words, l1=2 * words, l2=words * WARP_SIZE * 4)  # L1 writes through


def latency(op: Op) -> int:
    """Cycles that all the warps wait, on the chip."""
    return _LATENCIES.get(op.name, 0)


def exposed_loads(block: Block) -> dict[Op, float]:
    """The share of a trip to memory that each of the block's own loads waits for.

    Loads that do not depend on each other travel together. One whose result only goes to the
    next iteration is hidden behind this one.
    """
    depths: dict[Value, int] = {}
    rounds: dict[Op, int] = {}
    used = {value for op in block.ops[:-1] for value in op.operands}
    used |= {v for op in block.ops for r in op.regions for each in r.walk() for v in each.operands}
    for op in block.ops:
        depth = max((depths.get(value, 0) for value in op.operands), default=0)
        if op.name in ("load", "atomic", "atomic_cas") and op.result in used:
            rounds[op] = depth = depth + 1
        elif op.name == "tma_load":
            rounds[op] = 0  # those of the producer
        depths.update(dict.fromkeys(op.results, depth))
    together = Counter(rounds.values())
    return {op: 1 / together[depth] for op, depth in rounds.items()}

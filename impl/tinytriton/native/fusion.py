"""Decides, for each tile, whether it is computed again, fused into a loop, or kept in a buffer.

Views and index arithmetic are computed again wherever they are used. Any other elementwise op or
load sinks into the loop of its first user, if that uses each element once, in place. A softmax is
then three steps:

    load, max          keeps the row
    sub, exp, sum      keeps the exponentials
    div, store
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from tinytriton.analysis.apart import assume_apart
from tinytriton.analysis.axes import analyse_axes
from tinytriton.analysis.effects import (
    is_fence,
    is_plain_load,
    may_overlap,
    may_write,
    pointer_roots,
)
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.tile_ops import CONTROL, ELEMENTWISE, SHAPES
from tinytriton.ir.views import LOOPS, Access, Dot, Loop
from tinytriton.native.indices import bits_of_axis
from tinytriton.native.staging import stage
from tinytriton.options import Context

VIEWS = frozenset({*SHAPES, "hint"})
FUSIBLE = frozenset({*ELEMENTWISE, "copy", "gather", "load"})
_HOSTS = FUSIBLE | {"store", "reduce", "scan", "dot", "assert"}  # steps that others may join
_MOST_RECOMPUTED = 64  # ops for one value

# The tiles with buffers or loops of their own that a value is made from. Each has True if only the
# element at the same row-major position is read.
Sources = dict[Value, bool]


@dataclass(eq=False)
class Step:
    """One loop nest, scalar op or piece of control flow."""

    root: Op
    position: int
    members: list[Op] = field(default_factory=list)  # fused before the root, in order
    access: Op | None = None  # the load or store whose neighbouring addresses the lanes follow
    ends: list[Value] = field(default_factory=list)  # those whose buffers are free after it


class Plan:
    def __init__(self, kernel: Kernel, context: Context) -> None:
        self.steps: dict[Block, list[Step]] = {}
        self.kept: set[Value] = set()  # in buffers
        self.owners: dict[Value, Value] = {}  # a value, and the one whose buffer it uses
        self.crossed: set[Value] = set()  # read across the axis along which they are written
        self.recomputed: dict[Op, int] = {}  # with the ops that that takes
        self._kernel, self._context = kernel, context
        self._facts, self._roots = analyse_axes(kernel), pointer_roots(kernel)
        self._sources: dict[Value, Sources] = {}
        self._made_in: dict[Value, Step] = {}
        self._readers: dict[Block, dict[Value, dict[Step, bool]]] = {}
        self._accesses = {
            op: Access(op).pointers for op in kernel.body.walk() if op.name in ("load", "store")
        }
        self._loaded = {self._roots[x] for op, x in self._accesses.items() if op.name == "load"}
        stage(kernel.body)
        self._has_fence = any(map(is_fence, kernel.body.ops))  # a staged `copy` counts as one
        for op in kernel.body.walk():
            self._classify(op)
        self._plan(kernel.body)

    def lane_bits(self, access: Op) -> range:
        """The bits of the axis along which its addresses are most nearly contiguous."""
        pointers = self._accesses[access]
        shape, runs = pointers.type.shape, self._facts[pointers].contiguity
        if not shape:
            return range(0)
        axis = max(range(len(shape)), key=lambda axis: (runs[axis], shape[axis] > 1, axis))
        return bits_of_axis(shape, axis)

    def needs_no_buffer(self, value: Value) -> bool:
        """Whether any of its elements can be computed from scalars alone."""
        return not self._sources_of([value])

    def is_read_only_afterwards(self, store: Op) -> bool:
        """Whether the kernel neither loads from that argument nor signals to other programs."""
        written = self._roots[self._accesses[store]]
        return not (self._has_fence or any(may_overlap(read, written) for read in self._loaded))

    def _sources_of(self, values: list[Value], in_place: bool = True) -> Sources:
        found: Sources = {}
        for value in values:
            own = {value: True} if value.type.shape else {}
            for source, direct in self._sources.get(value, own).items():
                found[source] = found.get(source, True) and direct and in_place
        return found

    def _classify(self, op: Op) -> None:
        cost = sum(self.recomputed.get(value.op, 0) for value in op.operands if value.op)
        if op.name == "permute":
            self.crossed.add(op.operands[0])
        if op.name in (*VIEWS, "const", "arange"):
            sources = self._sources_of(op.operands, op.name in ("reshape", "hint"))
        elif op.name in ELEMENTWISE and op.name != "math" and op.result.type.shape:
            sources, cost = self._sources_of(op.operands), cost + 1
            kinds = {value.type.element.kind for value in (*op.operands, op.result)}
            if "float" in kinds or any(sources.values()) or cost > _MOST_RECOMPUTED:
                return
        else:
            return
        self.recomputed[op] = cost
        self._sources.update(dict.fromkeys(op.results, sources))

    def _reads(self, op: Op) -> Sources:
        if op.name == "dot":
            in_place, elsewhere = [Dot(op).acc], Dot(op).factors
        elif op.name == "gather":
            in_place, elsewhere = op.operands[1:], op.operands[:1]
        else:
            in_place = op.operands if op.name in _HOSTS and not _is_volatile(op) else []
            elsewhere = op.inputs()[len(in_place) :]
        return self._sources_of(in_place) | self._sources_of(elsewhere, in_place=False)

    def _plan(self, block: Block) -> None:
        steps: list[Step] = []
        readers = self._readers[block] = defaultdict(dict)
        next_write = len(block.ops)
        for position, op in reversed(list(enumerate(block.ops))):
            if op in self.recomputed:
                continue
            step = self._host(op, readers, next_write)
            if step is None:
                steps.append(step := Step(op, position))
            else:
                step.members.insert(0, op)
            step.access = step.access or (op if op in self._accesses else None)
            for value in op.results:
                self._made_in[value] = step
                if value.type.shape and (op is step.root or readers[value].keys() != {step}):
                    self.kept.add(value)
                    max([step, *readers[value]], key=lambda s: s.position).ends.append(value)
            for source, direct in self._reads(op).items():
                readers[source][step] = readers[source].get(step, True) and direct
            if op.name in CONTROL and op.regions:
                self._plan_control(op)
            if op.name in CONTROL or (op.name != "copy" and may_write(op)):
                next_write = position
        self.steps[block] = steps[::-1]

    def _host(self, op: Op, readers: dict[Value, dict[Step, bool]], next_write: int) -> Step | None:
        """The later step that the op can be fused into."""
        if op.name not in FUSIBLE or op.attrs.get("panels") or _is_volatile(op):
            return None
        if not readers[op.result] or not self._context.enabled("fuse-loops"):
            return None
        step = min(readers[op.result], key=lambda step: step.position)
        if not readers[op.result][step]:
            return None
        if op.name == "load" and not self._may_load(op, step, next_write):
            return None
        self._context.applied("fuse-loops", op.location, "it shares a loop with its first user")
        return step

    def _may_load(self, load: Op, step: Step, next_write: int) -> bool:
        bits = self.lane_bits(load)
        if next_write < step.position or (step.root.name in ("dot", "scan") and bits.start):
            return False
        if step.access and self.lane_bits(step.access).start != bits.start:
            self.crossed.add(load.result)
            return False
        if step.root.name != "store":
            return True
        # In one loop, the store's first elements come before the load's last.
        read, written = (self._roots[self._accesses[op]] for op in (load, step.root))
        if may_overlap(read, written) or not self._context.enabled("arguments-apart"):
            return False
        assume_apart(self._kernel, "arguments-apart", read, written)
        self._context.applied("arguments-apart", load.location, "it shares a loop with a store")
        return True

    def _plan_control(self, op: Op) -> None:
        """The tiles that flow into one result share its buffer, where that loses nothing."""
        for region in op.regions:
            self._plan(region)
        for position, result in enumerate(op.results):
            if not result.type.shape:
                continue
            if op.name in LOOPS:
                loop = Loop(op)
                arguments = [loop.carried_in(region)[position] for region in op.regions]
                sharers, following = [loop.initial[position], *arguments], loop.following[position]
                self.crossed.discard(following)  # it may be copied byte for byte
                if self._may_overwrite(loop.body, arguments[-1], following):
                    sharers.append(following)
            else:
                sharers = [region.yielded[position] for region in op.regions]
            self.owners.update(dict.fromkeys(sharers, result))

    def _may_overwrite(self, body: Block, argument: Value, following: Value) -> bool:
        maker = self._made_in[following]
        return all(
            step.position < maker.position or (step is maker and direct)
            for step, direct in self._readers[body][argument].items()
        )


def _is_volatile(op: Op) -> bool:
    return op.name == "load" and not is_plain_load(op)

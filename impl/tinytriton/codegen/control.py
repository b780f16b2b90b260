"""Branches, loops and roles. Values cross them in packed form."""

from __future__ import annotations

from collections.abc import Sequence

from tinytriton.codegen.emitter import Emitter, spread, translates
from tinytriton.codegen.packing import Registers
from tinytriton.codegen.registers import uniform_warp
from tinytriton.codegen.shared_access import locate_maps
from tinytriton.codegen.writer import Register
from tinytriton.errors import CompilerBugError
from tinytriton.ir.core import Op, Value
from tinytriton.ir.roles import role_warps
from tinytriton.ir.views import Loop
from tinytriton.targets import WARP_SIZE, WARPGROUP

_ROLE_BARRIERS = range(1, 4)


class _Carried:
    """How one value crosses a join: as units, or as the few bases that its registers share."""

    def __init__(self, e: Emitter, value: Value, shares_bases: Registers | None = None) -> None:
        self.e, self.element, self.size = e, value.type.element, value.type.size
        self.type = ""
        self.parts = [e.integers.parts(x) for x in spread(shares_bases or [], self.size)]
        self.bases = {base: position for position, (base, _) in enumerate(self.parts)}

    def pack(self, xs: Registers) -> Registers:
        xs, offset = spread(xs, self.size), self.e.integers.offset
        if self.parts:
            xs = [offset(xs[i], -self.parts[i][1], self.element.bits) for i in self.bases.values()]
        self.type, units = self.e.packing.to_units(xs, self.element)
        return units

    def unpack(self, units: Registers) -> Registers:
        if not self.parts:
            return self.e.packing.from_units(units, self.element, self.size)
        moved, offset = dict(zip(self.bases, units, strict=True)), self.e.integers.offset
        return [offset(moved[base], constant, self.element.bits) for base, constant in self.parts]


Edge = tuple[list[Registers], str]  # packed values, and the block that they leave


def _leave(e: Emitter, carried: list[_Carried], values: Sequence[Registers]) -> Edge:
    return [c.pack(xs) for c, xs in zip(carried, values, strict=True)], e.writer.block


def _unpack(carried: list[_Carried], packed: list[Registers]) -> tuple[Registers, ...]:
    return tuple(c.unpack(units) for c, units in zip(carried, packed, strict=True))


def _join(e: Emitter, carried: list[_Carried], a: Edge, b: Edge) -> tuple[Registers, ...]:
    merged = [
        [e.writer.phi(c.type, (x, a[1]), (y, b[1])) for x, y in zip(xs, ys, strict=True)]
        for c, xs, ys in zip(carried, a[0], b[0], strict=True)
    ]
    return _unpack(carried, merged)


def _open_loop(e: Emitter, entry: Edge) -> list[Registers]:
    return [[e.writer.value("phi") for _ in units] for units in entry[0]]


def _close_loop(e: Emitter, carried: list[_Carried], phis: list[Registers], *edges: Edge) -> None:
    (initial, before), (following, latch) = edges
    for c, *columns in zip(carried, phis, initial, following, strict=True):
        for phi, x, y in zip(*columns, strict=True):
            e.writer.rewrite(phi, f"phi {c.type} [{x}, %{before}], [{y}, %{latch}]")


@translates("if")
def _if(e: Emitter, op: Op, condition: Registers) -> tuple[Registers, ...]:
    *arms, after = e.writer.labels("then", "else", "after")
    carried, edges = [_Carried(e, result) for result in op.results], []
    e.writer.branch(condition[0], *arms)
    for label, region in zip(arms, op.regions, strict=True):
        e.writer.start(label)
        with e.writer.scope():
            edges.append(_leave(e, carried, e.region(region)))
        e.writer.jump(after)
    e.writer.start(after)
    return _join(e, carried, *edges)


@translates("while")
def _while(e: Emitter, op: Op, *initial: Registers) -> tuple[Registers, ...]:
    head, inside, after = e.writer.labels("while", "do", "after")
    (test, body), carried = op.regions, [_Carried(e, result) for result in op.results]
    entry = _leave(e, carried, initial)
    e.writer.jump(head)
    e.writer.start(head)
    phis = _open_loop(e, entry)
    current = _unpack(carried, phis)
    for region in op.regions:
        e.values.update(zip(region.args, current, strict=True))
    e.writer.branch(e.region(test)[0][0], inside, after)
    e.writer.start(inside)
    with e.writer.scope():
        _close_loop(e, carried, phis, entry, _leave(e, carried, e.region(body)))
    e.writer.jump(head)
    e.writer.start(after)
    return current


def _advances_together(e: Emitter, argument: Value, following: Value) -> bool:
    """Whether each iteration adds one number to all of these pointers or integers."""
    op, element = following.op, argument.type.element
    if op is None or op.name not in ("add", "addptr") or op.operands[0] is not argument:
        return False
    step = op.operands[1]
    is_uniform = step.type.size == 1 or len(set(e.values.get(step, ()))) == 1
    return is_uniform and element.kind != "float" and element.bits >= 32


class _Range:
    """The tests of Python's range. Neither may rely on `index + step`, which can wrap."""

    def __init__(self, e: Emitter, op: Op, start: Register, stop: Register, step: Register) -> None:
        element, pure = Loop(op).index.type.element, e.writer.pure
        self.e, self.width, self.type = e, element.bits, f"i{element.bits}"
        self.sign = "s" if element.kind == "int" else "u"
        self.flip: Register = 0  # complementing the bounds turns a descent into an ascent
        if self.sign == "s":
            self.flip = e.integers.shr(step, self.width - 1, self.width, True)
        self.enters = self.below(start, limit := e.integers.xor(stop, self.flip, self.width))
        if not isinstance(step, int) or step == 0:
            self.enters = e.integers.and_(self.enters, pure(f"icmp ne {self.type} {step}, 0"), 1)
        # A signed stride is held negated, as the most negative step has no positive form.
        back = e.integers.sub(self.flip, e.integers.xor(step, self.flip, self.width), self.width)
        function, operand = ("sadd", back) if self.sign == "s" else ("usub", step)
        if back == -1:
            self.last = e.integers.offset(limit, -1, self.width)
        else:
            arguments = (self.type, limit), (self.type, operand)
            self.last = e.writer.call(self.type, f"llvm.{function}.sat.{self.type}", *arguments)
        either = e.integers.bits(start, self.width) | e.integers.bits(step, self.width)
        self.index_bits = -(either & -either)
        if self.sign == "s" and not either >> self.width - 1:
            self.index_bits &= (1 << self.width - 1) - 1

    def below(self, index: Register, limit: Register) -> Register:
        index = self.e.integers.xor(index, self.flip, self.width)
        return self.e.writer.pure(f"icmp {self.sign}lt {self.type} {index}, {limit}")


@translates("for")
def _for(e: Emitter, op: Op, *operands: Registers) -> tuple[Registers, ...]:
    ((start,), (stop,), (step,), *initial), loop, writer = operands, Loop(op), e.writer
    head, after = writer.labels("for", "after")
    carried = [
        _Carried(e, argument, xs if _advances_together(e, argument, following) else None)
        for argument, following, xs in zip(loop.carried, loop.following, initial, strict=True)
    ]
    bounds, entry = _Range(e, op, start, stop, step), _leave(e, carried, initial)
    writer.branch(bounds.enters, head, after)
    writer.start(head)
    with writer.scope():
        index, phis = writer.value("phi"), _open_loop(e, entry)
        e.values[loop.index] = [e.integers.know(index, bounds.index_bits)]
        e.values.update(zip(loop.carried, _unpack(carried, phis), strict=True))
        latch = _leave(e, carried, e.region(loop.body))
        _close_loop(e, carried, phis, entry, latch)
        following = e.integers.add(index, step, bounds.width)
        writer.rewrite(
            index, f"phi {bounds.type} [{start}, %{entry[1]}], [{following}, %{latch[1]}]"
        )
        writer.branch(bounds.below(index, bounds.last), head, after)
    writer.start(after)
    return _join(e, carried, entry, latch)


def registers_at_entry(op: Op) -> int:
    """Per thread, for `roles` with `registers`: just enough for every role to get its share."""
    sizes = [-(-count // WARPGROUP) for count in op.attrs["warps"]]
    total = sum(size * count for size, count in zip(sizes, op.attrs["registers"], strict=True))
    return int(-(-total // (8 * sum(sizes))) * 8)


@translates("roles")
def _roles(e: Emitter, op: Op) -> None:
    if len(op.regions) > len(_ROLE_BARRIERS):
        raise CompilerBugError(f"there are barriers for only {len(_ROLE_BARRIERS)} roles")
    writer, warp, roles = e.writer, uniform_warp(e), role_warps(op)
    ends = [role.start for role in roles[1:]] + [e.kernel.launch.threads // WARP_SIZE]
    for number, (role, end) in enumerate(zip(roles, ends, strict=True)):
        e.role, e.barrier = role, _ROLE_BARRIERS[number]
        with writer.only_if(1 if role is roles[-1] else writer.pure(f"icmp ult i32 {warp}, {end}")):
            if op.attrs.get("registers"):
                count = op.attrs["registers"][number]
                action = "inc" if count >= registers_at_entry(op) else "dec"
                e.asm().emit(f"setmaxnreg.{action}.sync.aligned.u32 {count};")
            working = 1 if role.stop == end else writer.pure(f"icmp ult i32 {warp}, {role.stop}")
            with writer.only_if(working):
                locate_maps(e, op.regions[number])
                e.region(op.regions[number])
            writer.do("ret void")
            writer.start(writer.labels("unreachable")[0])

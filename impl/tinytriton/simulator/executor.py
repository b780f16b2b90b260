"""Runs a block or a cluster. Each role is a coroutine that yields where it waits."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

from tinytriton.errors import CompilerBugError
from tinytriton.interpreter.memory import AccessError
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.roles import role_warps
from tinytriton.ir.tile_ops import ELEMENTWISE
from tinytriton.ir.views import Loop
from tinytriton.numerics import numpy_dtype
from tinytriton.simulator import (  # noqa: F401 (each adds its ops to HANDLERS)
    bulk_copies,
    effects,
    global_access,
    registers,
    shared_access,
    synchronisation,
)
from tinytriton.simulator.bounds import bounds_error
from tinytriton.simulator.machine import HANDLERS, Cluster, ThreadBlock, WarpSet, uniform
from tinytriton.simulator.matrix import Pending
from tinytriton.simulator.ordering import FaultError, describe
from tinytriton.simulator.registers import constant
from tinytriton.targets import WARP_SIZE, WARPGROUP

# A coroutine yields the op that it waits at, or those of its roles. A `while` polls global memory.
Waits = Generator[Op | list[Op], None, Any]

_REPEATABLE = {*ELEMENTWISE, "const", "thread_id", "warp_id", "shared_buffer", "pick", "shuffle"}
_TAKE_PENDING = {"yield", "wgmma", "wgmma_wait", "for", "while"}


class _Step(NamedTuple):
    op: Op
    run: Callable[..., Any]
    waits: bool
    remembered: dict[range, Any] | None  # by warpset, if the result is the same in every block


class Executor:
    """Holds what the blocks of one launch have in common."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.steps: dict[Block, list[_Step]] = {}
        self.invariant = set(kernel.body.args)
        self.has_wgmma = any(op.name == "wgmma" for op in kernel.body.walk())

    def run(self, cluster: Cluster, arguments: dict[Value, Any]) -> Iterator[Op]:
        """Yields whenever a block spins on global memory."""
        signals = cluster.signals
        for waiting in _take_turns([self._block(block, arguments) for block in cluster.blocks]):
            if spinning := [op for op in waiting if op.name == "while"]:
                yield spinning[0]
            elif cluster.signals == signals:
                places = ", ".join(dict.fromkeys(map(describe, waiting)))
                raise self.bug(f"{cluster.blocks[0].name}: deadlock: warps wait at {places}")
            signals = cluster.signals

    def _block(self, block: ThreadBlock, arguments: dict[Value, Any]) -> Waits:
        warpset = WarpSet(block, block.warps, block.warps, dict(arguments))
        yield from self._region(warpset, self.kernel.body)
        block.ended = True
        if missing := _unfinished(block):
            raise self.bug(f"{block.name}: it ends without {missing}")

    def bug(self, message: str) -> CompilerBugError:
        return CompilerBugError(f"the simulator found a fault in {self.kernel.name}, {message}")

    def _plan(self, op: Op) -> _Step:
        run: Callable[..., Any]
        if op.name in ELEMENTWISE and op.name != "bitcast":
            function = registers.elementwise(op)
            run = lambda warpset, op, *operands: function(*operands)  # noqa: E731
        else:
            run = getattr(self, f"_{op.name}") if op.regions else HANDLERS[op.name]
        invariant = op.name in _REPEATABLE and self.invariant.issuperset(op.operands)
        if invariant:
            self.invariant.add(op.result)
        return _Step(op, run, inspect.isgeneratorfunction(run), {} if invariant else None)

    def _region(self, warpset: WarpSet, region: Block, *arguments: Any) -> Waits:
        """Gives the yielded values."""
        if region not in self.steps:
            self.steps[region] = [self._plan(op) for op in region.ops[:-1]]
        values, warps, profile = warpset.values, warpset.warps, warpset.block.launch.profile
        values.update(zip(region.args, arguments, strict=False))
        for op, run, waits, remembered in self.steps[region]:
            if profile:
                profile.see_op(
                    op, warpset.block.index, len(warps), [values[v] for v in op.operands]
                )
            if remembered and warps in remembered:
                values[op.results[0]] = remembered[warps]
                continue
            operands = [values[operand] for operand in op.operands]
            try:
                if self.has_wgmma and op.name not in _TAKE_PENDING:
                    _check_ready(operands)
                result = (
                    (yield from run(warpset, op, *operands))
                    if waits
                    else run(warpset, op, *operands)
                )
            except FaultError as fault:
                raise self.bug(f"{warpset.block.name}: {describe(op)}: {fault}") from None
            except AccessError as error:
                raise bounds_error(warpset, op, error) from None
            if isinstance(result, list):
                values.update(zip(op.results, result, strict=True))
            elif op.results:
                values[op.results[0]] = result
                if remembered is not None:
                    remembered[warps] = result
        return [values[operand] for operand in region.yielded]

    def _if(self, warpset: WarpSet, op: Op, condition: Any) -> Waits:
        taken = op.regions[0 if uniform(condition, "the condition") else 1]
        return (yield from self._region(warpset, taken))

    def _for(
        self, warpset: WarpSet, op: Op, start: Any, stop: Any, step: Any, *initial: Any
    ) -> Waits:
        start, stop, step = (uniform(bound, "a bound") for bound in (start, stop, step))
        body, carried = Loop(op).body, list(initial)
        dtype = numpy_dtype(Loop(op).index.type.element)
        for index in range(start, stop, step) if step else ():
            carried = yield from self._region(warpset, body, constant(index, dtype), *carried)
        return carried

    def _while(self, warpset: WarpSet, op: Op, *initial: Any) -> Waits:
        (test, body), carried, polls = op.regions, list(initial), warpset.polls
        while uniform((yield from self._region(warpset, test, *carried))[0], "the condition"):
            if warpset.polls != polls:
                polls = warpset.polls
                yield op
            carried = yield from self._region(warpset, body, *carried)
        return carried

    def _roles(self, warpset: WarpSet, op: Op) -> Waits:
        roles = role_warps(op)
        if roles[-1].stop > len(warpset.warps):
            raise FaultError(f"the roles need {roles[-1].stop} warps, not {len(warpset.warps)}")
        coroutines, start = [], warpset.warps.start
        for local, region in zip(roles, op.regions, strict=True):
            role = range(start + local.start, start + local.stop)
            # Warpgroups that hand a named barrier to each other cannot run in lockstep.
            apart = any(inner.name == "named_barrier" for inner in region.walk())
            width = WARPGROUP if apart else len(role)
            for first in role[::width]:
                warps = range(first, min(first + width, role.stop))
                rows = slice((warps.start - start) * WARP_SIZE, (warps.stop - start) * WARP_SIZE)
                values = {key: v if len(v) == 1 else v[rows] for key, v in warpset.values.items()}
                member = WarpSet(warpset.block, role, warps, values, dict(warpset.commits))
                coroutines.append(self._region(member, region))
        yield from _take_turns(coroutines)
        return []


def _take_turns(coroutines: list[Waits]) -> Iterator[list[Op]]:
    """After each round, yields the ops that the unfinished ones wait at."""
    while waiting := {c: ops for c in coroutines if (ops := next(c, None)) is not None}:
        coroutines = list(waiting)
        yield [op for ops in waiting.values() for op in (ops if isinstance(ops, list) else [ops])]


def _check_ready(operands: list[Any]) -> None:
    for operand in operands:
        if isinstance(operand, Pending):
            raise FaultError("uses the result of a `wgmma` before a `wgmma_wait` covers it")


def _unfinished(block: ThreadBlock) -> str | None:
    """The next block gets this one's shared memory, so nothing may still be using it."""
    observed = block.clocks.known[block.warps.start : block.warps.stop].max(axis=0)
    uses = {
        "a `tma_wait` for its last `tma_store`": block.bulk_stores,
        "an `mbarrier_wait` for its last `tma_load`": {
            mbarrier.agent: mbarrier.last_load for mbarrier in block.mbarriers.values()
        },
        "an `mbarrier_wait` for its partner's last arrival": block.remote_arrivals,
    }
    for wait, epochs in uses.items():
        if any(observed[agent] < epoch for agent, epoch in epochs.items()):
            return wait
    return None

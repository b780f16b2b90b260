"""Barriers, mbarriers, fences, and waits for asynchronous copies."""

from __future__ import annotations

from tinytriton.codegen.emitter import Emitter, spread, translates
from tinytriton.codegen.packing import Registers
from tinytriton.ir.core import Op
from tinytriton.targets import WARP_SIZE, Feature

_PLAIN = {
    "warp_barrier": "bar.warp.sync -1;",
    "fence": "fence.proxy.async.shared::cta;",
    "cluster_barrier": "fence.mbarrier_init.release.cluster; "
    "barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;",
    "copy_commit": "cp.async.commit_group;",
    "copy_wait": "cp.async.wait_group {pending};",
    "tma_commit": "cp.async.bulk.commit_group;",
}


@translates(*_PLAIN)
def _plain(e: Emitter, op: Op) -> None:
    e.asm().emit(_PLAIN[op.name].format_map(op.attrs))


@translates("tma_wait")
def _tma_wait(e: Emitter, op: Op) -> None:
    only_reads = "" if op.attrs.get("landed") else ".read"
    e.asm().emit(f"cp.async.bulk.wait_group{only_reads} {op.attrs['pending']};")


@translates("barrier")
def _barrier(e: Emitter, op: Op) -> None:
    e.asm().emit(
        f"bar.sync {e.barrier}, {len(e.role) * WARP_SIZE};" if e.barrier else "bar.sync 0;"
    )


@translates("named_barrier")
def _named_barrier(e: Emitter, op: Op, ids: Registers) -> None:
    asm, (number,) = e.asm(), ids
    operand = number if isinstance(number, int) else asm.input("i32", number)
    asm.emit(f"bar.{'sync' if op.attrs['wait'] else 'arrive'} {operand}, {op.attrs['threads']};")


@translates("mbarrier_init")
def _mbarrier_init(e: Emitter, op: Op, addresses: Registers, masks: Registers) -> None:
    for address, mask in zip(addresses, spread(masks, len(addresses)), strict=True):
        asm = e.asm()
        operands = f"{e.address(asm, address)}, {op.attrs['count']}"
        asm.emit(f"{asm.guard(mask)}mbarrier.init.shared::cta.b64 {operands};")


@translates("mbarrier_arrive")
def _mbarrier_arrive(e: Emitter, op: Op, address: Registers, mask: Registers) -> None:
    asm, expected = e.asm(), op.attrs.get("expect_bytes")
    if op.attrs.get("partner"):
        asm.emit(
            "{ .reg .b32 rank, there; mov.u32 rank, %cluster_ctarank; xor.b32 rank, rank, 1; "
            f"mapa.shared::cluster.u32 there, {asm.input('i32', address[0])}, rank; "
            f"{asm.guard(mask[0])}mbarrier.arrive.shared::cluster.b64 _, [there]; }}"
        )
        return
    modifier, operand = (".expect_tx", f", {expected}") if expected else ("", "")
    asm.emit(
        f"{asm.guard(mask[0])}mbarrier.arrive{modifier}.shared::cta.b64 _, "
        f"{e.address(asm, address[0])}{operand};"
    )


@translates("mbarrier_arrive_copies")
def _mbarrier_arrive_copies(e: Emitter, op: Op, address: Registers) -> None:
    asm = e.asm()
    asm.emit(f"cp.async.mbarrier.arrive.noinc.shared::cta.b64 {e.address(asm, address[0])};")


@translates("mbarrier_complete")
def _mbarrier_complete(e: Emitter, op: Op, address: Registers, mask: Registers) -> None:
    """The instruction is relaxed, so a fence makes it a release."""
    asm = e.asm()
    operands = f"{e.address(asm, address[0])}, {op.attrs['bytes']}"
    complete = f"mbarrier.complete_tx.relaxed.cta.shared::cta.b64 {operands};"
    asm.emit(f"fence.acq_rel.cta; {asm.guard(mask[0])}{complete}")


@translates("mbarrier_wait")
def _mbarrier_wait(e: Emitter, op: Op, address: Registers, parity: Registers) -> None:
    asm = e.asm()
    asm.emit(
        "{ .reg .pred done; WAIT: mbarrier.try_wait.parity.shared::cta.b64 done, "
        f"{e.address(asm, address[0])}, {asm.input('i32', parity[0])}; @!done bra WAIT; }}"
    )


@translates("grid_dependency")
def _grid_dependency(e: Emitter, op: Op) -> None:
    if e.target.has(Feature.DEPENDENT_LAUNCH):
        e.asm().emit(f"griddepcontrol.{op.attrs['action']};")

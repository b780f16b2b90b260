"""Adjusts a layout for the axis that a kernel scans or reduces, without hurting coalescing."""

from __future__ import annotations

from collections import defaultdict

from tinytriton.ir.core import Block
from tinytriton.layout.linear import Bases, Layout, axis_bits, log2, without

_MAX_TRADED_REGISTERS = 64


def combined_bits(block: Block, in_loop: bool = False) -> dict[int, set[Bases]]:
    """By tile size, the axes that are costly to spread over warps: scanned, or often reduced."""
    axes: dict[int, set[Bases]] = defaultdict(set)
    for op in block.ops:
        if op.name == "scan" or (op.name == "reduce" and in_loop):
            type = op.operands[0].type
            axes[type.size].add(axis_bits(type.shape, op.attrs["axis"]))
        repeats = in_loop or op.name in ("for", "while")
        for region in op.regions:
            for size, found in combined_bits(region, repeats).items():
                axes[size] |= found
    return axes


def with_warps_off(layout: Layout, bits: Bases, vector: int) -> Layout:
    """Trades the warps' share of those bits for others that registers repeat over."""
    inside, repeats = layout.registers[: log2(vector)], layout.registers[log2(vector) :]
    free = without(layout.warps + repeats, bits)
    if layout.copy_mask or layout.count > _MAX_TRADED_REGISTERS or len(bits) == len(layout.bits):
        return layout
    # What must stay with the warps is the top of the axis, where a scan has least to exchange.
    top_first = without(sorted(layout.warps + repeats, reverse=True), free)
    warps = (free + top_first)[: len(layout.warps)]
    return Layout(inside + without(sorted(layout.warps + repeats), warps), layout.lanes, warps)


def shared_out(layout: Layout, bits: Bases) -> Layout:
    """After a reduction over those bits, each lane has its own part of the result, not a copy.

    Each exchange then moves half as many registers as the one before.
    """
    kept = sorted(without(layout.registers, bits))
    lanes = tuple(kept.pop() if bit in bits and kept else bit for bit in layout.lanes)
    return Layout(without(layout.registers, lanes), lanes, layout.warps).dropping(bits)


def with_neighbours_together(layout: Layout, bits: Bases) -> Layout:
    """Gives the lowest of those bits to registers. Which rows a warp reads makes no difference."""
    old = [bit for bit in layout.bits if bit in bits]
    return layout.renamed({bit: bit for bit in layout.bits} | dict(zip(old, bits, strict=True)))

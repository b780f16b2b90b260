"""Loads and stores of shared memory."""

from __future__ import annotations

import numpy as np

from tinytriton.ir.core import Op
from tinytriton.numerics import numpy_dtype
from tinytriton.simulator.machine import WarpSet, as_bytes, handles
from tinytriton.simulator.ordering import Array, FaultError
from tinytriton.targets import WARP_SIZE


def access_bytes(op: Op) -> int:
    """How many bytes of shared memory `op` moves per address; the widest if it moves none."""
    if op.name in ("load_shared", "store_shared"):
        data = op.result if op.name == "load_shared" else op.operands[1]
        return int(op.attrs["vector"] * data.type.element.bytes)
    if op.name == "add_shared":
        return 4
    return int(op.attrs["bytes"]) if op.name == "copy_async" else 16


def count_banks(warpset: WarpSet, op: Op, addresses: Array, mask: Array) -> None:
    size = access_bytes(op)
    if size not in (1, 2, 4, 8, 16):
        raise FaultError(f"there is no access of {size} bytes")
    if profile := warpset.block.launch.profile:
        profile.count_shared(op.location, addresses, mask, size)


@handles("load_shared")
def _load(warpset: WarpSet, op: Op, addresses: Array) -> Array:
    addresses = warpset.spread(addresses, op.result.type.size // op.attrs["vector"])
    count_banks(warpset, op, addresses, np.ones(addresses.shape, bool))
    threads = warpset.threads.repeat(addresses.shape[1])[:, None]
    who = warpset.accessor(threads)
    data = warpset.block.shared.read(addresses.ravel(), access_bytes(op), who, threads)
    return data.view(numpy_dtype(op.result.type.element)).reshape(warpset.size, -1)


@handles("store_shared")
def _store(warpset: WarpSet, op: Op, addresses: Array, values: Array, mask: Array) -> None:
    count = max(op.operands[0].type.size, op.operands[1].type.size // op.attrs["vector"])
    addresses, mask = warpset.spread(addresses, count), warpset.spread(mask, count)
    count_banks(warpset, op, addresses, mask)
    data = as_bytes(warpset.spread(values, count * op.attrs["vector"]), access_bytes(op))
    threads = warpset.active(mask)
    who = warpset.accessor(threads)
    warpset.block.shared.write(op, addresses[mask], data[mask.ravel()], who, threads)


@handles("add_shared")
def _add(warpset: WarpSet, op: Op, addresses: Array, values: Array, mask: Array) -> None:
    addresses, values, mask = (
        warpset.spread(each, op.operands[0].type.size) for each in (addresses, values, mask)
    )
    count_banks(warpset, op, addresses, mask)
    if not mask.any():
        return
    who, shared = warpset.accessor(warpset.active(mask)), warpset.block.shared
    places, which = np.unique(addresses[mask], return_inverse=True)
    totals = np.bincount(which, values[mask], len(places)).astype(np.int32)
    sums = shared.peek(addresses[mask], 4, who).view(np.int32) + totals[which, None]
    shared.write(op, addresses[mask], sums.view(np.uint8), who)


def _matrix_rows(warpset: WarpSet, op: Op, addresses: Array) -> tuple[Array, Array]:
    """The addresses in [warp, matrix, row, instruction] order, and the threads that gave them."""
    addresses = warpset.spread(addresses, op.operands[0].type.size)
    mask = warpset.spread(
        (warpset.threads % WARP_SIZE < 8 * op.attrs["count"])[:, None], addresses.shape[1]
    )
    count_banks(warpset, op, addresses, mask)
    return addresses[mask], warpset.active(mask)


def _matrix_axes(op: Op) -> tuple[int, ...]:
    """[warp, matrix, row, instruction, column] to [warp, g, 2t + half, instruction, matrix]."""
    return (0, 4, 2, 3, 1) if op.attrs.get("trans") else (0, 2, 4, 3, 1)


@handles("load_matrix")
def _load_matrix(warpset: WarpSet, op: Op, addresses: Array) -> Array:
    rows, threads = _matrix_rows(warpset, op, addresses)
    data = warpset.block.shared.read(rows, 16, warpset.accessor(threads)).view(np.uint16)
    halves = data.reshape(len(warpset.warps), op.attrs["count"], 8, -1, 8).transpose(
        _matrix_axes(op)
    )
    pairs = np.ascontiguousarray(halves.reshape(warpset.size, 2, -1).swapaxes(1, 2))
    return pairs.reshape(warpset.size, -1).view(numpy_dtype(op.result.type.element))


@handles("store_matrix")
def _store_matrix(warpset: WarpSet, op: Op, addresses: Array, words: Array) -> None:
    rows, threads = _matrix_rows(warpset, op, addresses)
    words = warpset.spread(words, op.operands[0].type.size * op.attrs["count"])
    pairs = as_bytes(words, 4).view(np.uint16).reshape(warpset.size, -1, 2)
    halves = pairs.swapaxes(1, 2).reshape(len(warpset.warps), 8, 8, -1, op.attrs["count"])
    data = as_bytes(halves.transpose(np.argsort(_matrix_axes(op))), 16)
    warpset.block.shared.write(op, rows, data, warpset.accessor(threads))

"""Tensor-core ops, with the fragment layouts and matrix descriptors of the PTX manual.

In every fragment, lane 4g + t holds row g (and g + 8), and the t-th word or pair along the row.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from tinytriton.ir.core import Op
from tinytriton.ir.types import BF16, F8E4, F8E5, F16, F32, I8, U8
from tinytriton.numerics import numpy_dtype
from tinytriton.simulator.machine import WarpSet, handles, uniform
from tinytriton.simulator.ordering import Accessor, Array, Engine, FaultError
from tinytriton.simulator.shared_memory import swizzled
from tinytriton.targets import WARPGROUP

ELEMENTS = {"f16": F16, "bf16": BF16, "tf32": F32, "s8": I8, "u8": U8, "e4m3": F8E4, "e5m2": F8E5}
TF32_BITS = np.uint32(0xFFFFE000)
SWIZZLE_WIDTHS = (0, 128, 64, 32)  # by bits 62 and 63 of a descriptor
DESCRIPTOR_FIELDS = 0x3FFF | 0x3FFF << 16 | 0x3FFF << 32 | 3 << 62


@dataclass(frozen=True)
class Pending:
    """Accumulators that the tensor cores still own."""

    value: Array
    commit: int


def _numbers(packed: Array, type_name: str) -> Array:
    """Unpacks the last axis. Doubles hold every product, and every integer sum, exactly."""
    packed = np.ascontiguousarray(packed)
    if type_name == "tf32":
        packed = packed.view(np.uint32) & TF32_BITS
    return packed.view(numpy_dtype(ELEMENTS[type_name])).astype(np.float64)


def _left_fragments(words: Array, type_name: str) -> Array:
    """[threads, 4 * fragments] words as [warps, fragments, 16, k]."""
    warps = len(words) // 32
    tiles = words.reshape(warps, 8, 4, -1, 2, 2).transpose(0, 3, 5, 1, 4, 2)
    return _numbers(tiles.reshape(warps, -1, 16, 8), type_name)


def _as_registers(tiles: Array) -> Array:
    """[warps, fragments, 16, 8] results as [threads, fragments, 4]."""
    warps = len(tiles)
    return (
        tiles.reshape(warps, -1, 2, 8, 4, 2).transpose(0, 3, 4, 1, 2, 5).reshape(warps * 32, -1, 4)
    )


def _accumulated(acc: Array, products: Array) -> Array:
    total: Array = acc + products
    return (total.astype(np.int64) if acc.dtype.kind == "i" else total).astype(acc.dtype)


@lru_cache(maxsize=64)
def _chains(steps: tuple[tuple[int, int, int], ...]) -> list[tuple[Array, Array, Array]]:
    """Accumulator fragments, grouped by their number of steps, with the operands of each."""
    by_fragment: dict[int, list[tuple[int, int]]] = {}
    for i, j, c in steps:
        by_fragment.setdefault(c, []).append((i, j))
    chains = []
    for length in {len(chain) for chain in by_fragment.values()}:
        fragments = [c for c, chain in by_fragment.items() if len(chain) == length]
        operands = np.array([by_fragment[c] for c in fragments])
        chains.append((operands[..., 0], operands[..., 1], np.array(fragments)))
    return chains


@handles("mma")
def _mma(warpset: WarpSet, op: Op, a: Array, b: Array, acc: Array) -> Array:
    warps = len(warpset.warps)
    a = _left_fragments(warpset.spread(a, max(4, op.operands[0].type.size)), op.attrs["a_type"])
    b = warpset.spread(b, max(2, op.operands[1].type.size))
    b = b.reshape(warps, 8, 4, -1, 2).transpose(0, 3, 1, 4, 2).reshape(warps, -1, 8, 8)
    b = _numbers(b, op.attrs["b_type"]).swapaxes(2, 3)
    acc = warpset.spread(acc, op.result.type.size).reshape(warpset.size, -1, 4).copy()
    for i, j, c in _chains(op.attrs["steps"]):
        products = (a[:, i] @ b[:, j]).sum(axis=2)
        acc[:, c] = _accumulated(acc[:, c], _as_registers(products))
    return acc.reshape(warpset.size, -1)


@lru_cache(maxsize=1024)
def chunk_addresses(descriptor: int, rows: int, transposed: bool) -> Array:
    """The 16-byte chunks of a matrix 32 bytes deep: [rows, 2], or [16, rows / 8] if transposed."""
    if descriptor & ~DESCRIPTOR_FIELDS:
        raise FaultError(f"matrix descriptor {descriptor:#x} has a base offset or reserved bits")
    start, leading, stride = ((descriptor >> shift & 0x3FFF) << 4 for shift in (0, 16, 32))
    width = SWIZZLE_WIDTHS[descriptor >> 62]
    if transposed:
        k, chunk = np.arange(16)[:, None], np.arange(rows // 8)
        if width:
            block, within = np.divmod(chunk, width // 16)
            offsets = within * 16 + block * leading + k % 8 * width + k // 8 * stride
        else:
            offsets = chunk * stride + k % 8 * 16 + k // 8 * leading
    else:
        row, chunk = np.arange(rows)[:, None], np.arange(2)
        offsets = row % 8 * (width or 16) + row // 8 * stride + chunk * (16 if width else leading)
    return swizzled(start + offsets, width)


def _shared_matrices(warpset: WarpSet, op: Op, name: str, descriptors: Array, warp: int) -> Array:
    """Operand `name` of the warpgroup that starts at `warp`, as [descriptors, rows, k]."""
    if (descriptors != descriptors[0]).any():
        raise FaultError("a matrix descriptor differs between the threads of a warpgroup")
    rows = 64 if name == "a" else op.attrs["n"]
    type_name, transposed = op.attrs[f"{name}_type"], bool(op.attrs.get(f"trans_{name}"))
    if transposed and ELEMENTS[type_name].bits != 16:
        raise FaultError(f"wgmma cannot transpose {type_name}")
    used = sorted({step[name == "b"] for step in op.attrs["steps"]})
    addresses = np.stack(
        [chunk_addresses(int(descriptors[0, i]) % 2**64, rows, transposed) for i in used]
    )
    clocks = warpset.block.clocks
    known = clocks.fenced[warp : warp + WARPGROUP].min(axis=0, keepdims=True)
    who = Accessor(known, 0, clocks.agent(Engine.WGMMA, warp), warpset.commits[Engine.WGMMA])
    data = warpset.block.shared.read(addresses.ravel() + warpset.block.shared.origin, 16, who)
    numbers = _numbers(data.reshape(*addresses.shape[:2], -1), type_name)
    matrices = np.zeros((descriptors.shape[1], *numbers.shape[1:]))
    matrices[used] = numbers
    return matrices.swapaxes(1, 2) if transposed else matrices


@handles("wgmma")
def _wgmma(warpset: WarpSet, op: Op, a: Any, b: Array, acc: Any, accumulate: Array) -> Pending:
    if warpset.warps.start % WARPGROUP or len(warpset.warps) % WARPGROUP:
        raise FaultError(
            f"warps {warpset.warps.start} to {warpset.warps[-1]} are not whole warpgroups"
        )
    n = op.attrs["n"]
    if n % 8 or not 8 <= n <= 256:
        raise FaultError(f"there is no wgmma with n = {n}")
    if isinstance(a, Pending):
        raise FaultError("its left operand is the result of a `wgmma` that no wait has covered")
    warpset.commits[Engine.WGMMA] += 1
    in_registers = op.operands[0].type.element.bits == 32
    a = warpset.spread(a, max(4 if in_registers else 1, op.operands[0].type.size))
    b = warpset.spread(b, op.operands[1].type.size)
    acc = acc.value if isinstance(acc, Pending) else acc
    acc = warpset.spread(acc, op.result.type.size).reshape(warpset.size, -1, n // 2).copy()
    keep = uniform(accumulate, "`accumulate`")
    for warp in warpset.warps[::WARPGROUP]:
        first = (warp - warpset.warps.start) * 32
        threads = slice(first, first + 128)
        if in_registers:
            left = _left_fragments(a[threads], op.attrs["a_type"]).swapaxes(0, 1)
            left = left.reshape(len(left), 64, -1)
        else:
            left = _shared_matrices(warpset, op, "a", a[threads], warp)
        right = _shared_matrices(warpset, op, "b", b[threads], warp)
        for chain in _chains(op.attrs["steps"]):
            for i, j, c in zip(*chain, strict=True):
                product = np.hstack(list(left[i])) @ np.hstack(list(right[j])).T
                product = _as_registers(product.reshape(WARPGROUP, 16, -1, 8).swapaxes(1, 2))
                old = acc[threads, c] if keep else np.zeros((), acc.dtype)
                acc[threads, c] = _accumulated(old, product.reshape(128, -1))
    return Pending(acc.reshape(warpset.size, -1), warpset.commits[Engine.WGMMA])


@handles("wgmma_wait")
def _wgmma_wait(warpset: WarpSet, op: Op, *values: Any) -> list[Any]:
    done = warpset.commits[Engine.WGMMA] - op.attrs["pending"]
    clocks, warps = warpset.block.clocks, np.array(warpset.warps)
    clocks.observe(warps, clocks.agent(Engine.WGMMA, warps - warps % WARPGROUP), done)
    return [v.value if isinstance(v, Pending) and v.commit <= done else v for v in values]

"""Loads, stores, atomics and `cp.async`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tinytriton.ir.core import Op
from tinytriton.ir.types import Pointer
from tinytriton.numerics import numpy_dtype
from tinytriton.simulator.global_memory import Located, untagged
from tinytriton.simulator.machine import Crew, as_bytes, handles, widest
from tinytriton.simulator.ordering import WARP, Array, Engine, FaultError
from tinytriton.simulator.shared_access import count_banks

_EVERY = np.ones((), bool)


def _locate(
    crew: Crew, op: Op, pointers: Array, mask: Array, element: int, vector: int
) -> tuple[Located, Array]:
    """The unmasked accesses of [threads, instructions], and the warp of each."""
    if element * vector not in (1, 2, 4, 8, 16):
        raise FaultError(f"there is no access of {element * vector} bytes")
    launch = crew.block.launch
    where = launch.memory.locate(pointers[mask], element, vector)
    if launch.profile:
        launch.profile.count_global(op.location, pointers, mask, where.size)
    return where, crew.active(mask).ravel() // WARP


def _passes(
    crew: Crew, op: Op, pointers: Array, mask: Array, registers: int
) -> Iterator[tuple[Array, Located, Array]]:
    """Whole vectors, then the elements of partly masked ones: a mask and its accesses for each."""
    element, vector = op.operands[0].type.pointee.bytes, op.attrs.get("vector") or 1
    pointers = crew.spread(pointers, registers // vector)
    if op.attrs.get("guarded"):
        mask = crew.spread(mask, registers)
        whole = np.asarray(mask.reshape(crew.size, -1, vector).all(axis=2))
        if op.attrs.get("checked"):
            whole &= pointers % (element * vector) == 0
        singles = (pointers[:, :, None] + np.arange(vector) * element).reshape(crew.size, -1)
        paths = [(pointers, whole, vector), (singles, mask & ~whole.repeat(vector, axis=1), 1)]
    else:
        paths = [(pointers, mask, vector)]
    for addresses, active, width in paths:
        if active.any():
            active = crew.spread(active, registers // width)
            yield active.ravel(), *_locate(crew, op, addresses, active, element, width)


@handles("load")
def _load(crew: Crew, op: Op, pointers: Array, mask: Array, other: Array) -> Array:
    registers, volatile = op.result.type.size, bool(op.attrs.get("volatile"))
    result = np.empty((crew.size, registers), numpy_dtype(op.result.type.element))
    result[...] = other
    for active, where, warps in _passes(crew, op, pointers, mask, registers):
        as_bytes(result, where.size)[active] = crew.block.launch.memory.read(where)
        crew.block.log.record(op, where, warps, atomic=volatile)
    crew.polls += volatile
    return result


def _stored_registers(op: Op) -> int:
    return max(op.operands[0].type.size * (op.attrs.get("vector") or 1), op.operands[1].type.size)


@handles("store")
def _store(crew: Crew, op: Op, pointers: Array, values: Array, mask: Array) -> None:
    registers = _stored_registers(op)
    if isinstance(op.operands[1].type.element, Pointer):
        values = untagged(values)
    values = crew.spread(values, registers)
    for active, where, warps in _passes(crew, op, pointers, mask, registers):
        changed = crew.block.launch.memory.write(where, as_bytes(values, where.size)[active])
        crew.block.log.record(op, where, warps, changed)


@handles("atomic", "atomic_cas")
def _atomic(crew: Crew, op: Op, pointers: Array, *operands: Array) -> Array:
    *values, mask = operands
    memory, vector = crew.block.launch.memory, op.attrs.get("vector") or 1
    registers, dtype = _stored_registers(op), values[0].dtype
    result = np.zeros((crew.size, registers), dtype)
    for active, where, warps in _passes(crew, op, pointers, mask, registers):
        addresses = where.addresses[:, None] + np.arange(vector) * dtype.itemsize
        given = [crew.spread(value, registers).reshape(-1, vector)[active] for value in values]
        before = memory.read(where)
        if op.name == "atomic":
            old = memory.host.atomic(op.attrs["op"], addresses, given[0], _EVERY)
        else:
            old = memory.host.compare_and_swap(addresses, given[0], given[1], _EVERY)
        result.reshape(-1, vector)[active] = old
        changed = (memory.read(where) != before).any(axis=1)
        memory.changes += bool(changed.any())
        crew.block.log.record(op, where, warps, changed, atomic=True)
    crew.polls += 1
    return result


@handles("copy_async")
def _copy_async(crew: Crew, op: Op, addresses: Array, pointers: Array, mask: Array) -> None:
    count, size = widest(op, 0, 1), op.attrs["bytes"]
    if size not in (4, 8, 16):
        raise FaultError(f"there is no cp.async of {size} bytes")
    addresses, mask = crew.spread(addresses, count), crew.spread(mask, count)
    count_banks(crew, op, addresses, np.ones(mask.shape, bool))
    data = np.zeros((mask.size, size), np.uint8)
    if mask.any():
        element = min(op.operands[1].type.pointee.bytes, size)
        pointers = crew.spread(pointers, count)
        where, warps = _locate(crew, op, pointers, mask, element, size // element)
        data[mask.ravel()] = crew.block.launch.memory.read(where)
        crew.block.log.record(op, where, warps)
    who = crew.accessor(crew.threads.repeat(count)[:, None], Engine.COPY)
    crew.block.shared.write(op, addresses.ravel(), data, who)


@handles("grid_dependency")
def _no_effect(crew: Crew, op: Op, *operands: Array) -> None:
    """No other kernel is running."""

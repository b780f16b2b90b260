"""Loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tinytriton.errors import KernelError
from tinytriton.interpreter.memory import AccessError
from tinytriton.interpreter.state import Action, Batch, Interpretation, action_for
from tinytriton.interpreter.values import Pointers, Tile, extremes, numbers, spread, typed
from tinytriton.ir.core import Op, constant_of
from tinytriton.ir.views import Access, named
from tinytriton.numerics.casts import Array

_VERBS = {"load": "load of", "store": "store to"}


def mask_of(op: Op, operands: list[Tile]) -> Array:
    """The lanes in which a memory op touches memory."""
    if op.name == "atomic_cas":
        return np.ones((1,) * operands[0].start.ndim, bool)
    return numbers(named(op, "mask", operands))


@action_for("load")
def _load(op: Op) -> Action:
    type = op.result.type

    def load(batch: Batch, pointers: Pointers, mask: Array, other: Tile) -> Tile:
        memory, other = batch.launch.memory, numbers(other)
        indices = _indices_in_bounds(batch.launch, pointers)
        if indices is None:
            return typed(memory.gather(checked(batch, op, pointers, mask), mask, other), type)
        loaded = memory.window.view(other.dtype).take(indices)
        return typed(loaded if mask.all() else np.where(mask, loaded, other), type)

    return load


@action_for("store")
def _store(op: Op) -> Action:
    def store(batch: Batch, pointers: Pointers, values: Tile, mask: Array) -> list[Tile]:
        memory, values = batch.launch.memory, numbers(values)
        indices = _indices_in_bounds(batch.launch, pointers)
        if indices is None:
            memory.scatter(checked(batch, op, pointers, mask), values, mask)
            return []
        indices, values, mask = np.broadcast_arrays(indices, values, mask)
        if not mask.all():
            indices, values = indices[mask], values[mask]
        memory.window.view(values.dtype)[indices.ravel()] = values.ravel()
        return []

    return store


@action_for("atomic", "atomic_cas")
def _atomic(op: Op) -> Action:
    type = op.result.type

    def atomic(batch: Batch, *operands: Tile) -> Tile:
        memory, mask = batch.launch.memory, mask_of(op, list(operands))
        # Unlike stores, equal updates by several lanes or programs each count.
        addresses = spread(checked(batch, op, operands[0], mask), type.shape, len(batch))
        values = numbers(operands[1])
        if op.name == "atomic_cas":
            old = memory.compare_and_swap(addresses, values, numbers(operands[2]), mask)
        else:
            returns = op.result in batch.launch.used
            old = memory.atomic(op.attrs["op"], addresses, values, mask, returns=returns)
        return typed(old, type)

    return atomic


def _indices_in_bounds(launch: Interpretation, pointers: Pointers) -> Array | None:
    """Indices in the memory's window if every lane is plainly legal, masked or not."""
    origin = launch.origins.get(pointers.origin.item()) if pointers.origin.size == 1 else None
    if origin is None:
        return None
    start, size = pointers.start, pointers.size
    (first, last), (least, most) = extremes(start), extremes(pointers.offsets)
    if first + least * size < origin.low or last + (most + 1) * size > origin.high:
        return None
    if first % size if first == last else (start % size).any():
        return None
    return np.asarray((start - launch.memory.base) // size + pointers.offsets)


def checked(batch: Batch, op: Op, pointers: Pointers, mask: Array) -> Array:
    """The addresses, once each unmasked one is known to lie in the array that it came from."""
    addresses = pointers.addresses
    errors = list(_access_errors(batch.launch, pointers, addresses, mask))
    if errors:
        raise _out_of_bounds(batch, op, min(errors, key=lambda error: error.position))
    return addresses


def _access_errors(
    launch: Interpretation, pointers: Pointers, addresses: Array, mask: Array
) -> Iterator[AccessError]:
    origins: Any = pointers.origin
    for origin in set(origins.ravel().tolist()):
        lanes = mask if origins.size == 1 else mask & (origins == origin)
        try:
            launch.memory.check(addresses, lanes, pointers.size, launch.origins.get(origin))
        except AccessError as error:
            yield error


def _out_of_bounds(batch: Batch, op: Op, error: AccessError) -> KernelError:
    message = f"{_VERBS.get(op.name, 'atomic update of')} {error}"
    if error.near and error.address % error.size:
        return batch.error(op, "bounds", message, error.position, "memory.alignment")
    notes = (monitor.explain(batch, op, error.position[0]) for monitor in batch.launch.monitors)
    if wrapped := next(filter(None, notes), None):
        message += f"; {wrapped}"
        hint = "compute the offset in 64 bits, as in tl.program_id(0).to(tl.int64) * stride"
    elif error.near is None:
        hint = "an address made from an integer must lie in an array that the launch can see"
    elif op.name == "atomic_cas" or not Access(op).pointers.type.shape:
        hint = "check the offset, the grid and the size of the array"
    elif constant_of(Access(op).mask):
        hint = "this access has no mask; leave out the lanes past the end, as in mask=offsets < n"
    else:
        hint = "the mask is true in this lane; check it, the strides and the size of the array"
    return batch.error(op, "bounds", message, error.position, "memory.bounds", hint)

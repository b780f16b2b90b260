"""Running a recorded launch on the interpreter, to learn its outputs and what they hold."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

import tinytriton
from tilespec.arrays import GuardedMemory
from tilespec.backends import load_backend
from tilespec.backends.base import Launch, LaunchError
from tilespec.comparison import poison, wrong_elements
from tilespec.dtypes import Array, bits
from tilespec.instances import Expectation, Instance


@dataclass(frozen=True)
class Snapshot:
    values: Array
    written: Array | None = None  # which elements; None if what it held before matters


class _AcceptedError(Exception):
    """Stops a launch that has passed its checks."""


class _Run:
    def __init__(self, instance: Instance, poisoned: Collection[str] = ()) -> None:
        self._instance, self.memory = instance, GuardedMemory()
        inputs = instance.inputs | {name: _poison(instance.inputs[name]) for name in poisoned}
        self.arrays = {name: self.memory.place(name, value) for name, value in inputs.items()}

    def launch(self) -> _Run:
        instance = self._instance
        arguments = instance.arguments(self.arrays)
        if instance.pre_hook:
            instance.pre_hook(arguments)
        launch = Launch(instance.kernel, instance.grid, arguments, self.memory.buffers)
        load_backend("interpreter").launch(launch)
        return self

    def changed(self, name: str) -> Array:
        return np.asarray(bits(self.arrays[name]) != bits(self.memory.before(self.arrays[name])))


def snapshots(
    instance: Instance, under: dict[str, str], whole: Collection[str]
) -> dict[str, Snapshot]:
    """The outputs. `under` maps each view to the input beneath it; `whole` views are that input."""
    real = _Run(instance).launch()
    outputs = [name for name in under if real.changed(name).any() or _is_stored_to(instance, name)]
    if any(real.memory.stray_writes({n: np.ones(real.arrays[n].shape, bool) for n in outputs})):
        beneath = dict.fromkeys(under.values())  # it writes between the elements of a view
        outputs = [n for n in beneath if n in outputs or real.changed(n).any()]
    found = {name: Snapshot(real.arrays[name]) for name in outputs}
    # An output whose earlier values do not matter need not be stored, and can start as poison.
    pure = [name for name in outputs if name in whole]
    with contextlib.suppress(LaunchError):  # poison may be an index out of bounds
        while pure:
            trial = _Run(instance, pure).launch()
            same = [name for name in outputs if _agrees(name, real, trial, name in pure)]
            if same == outputs:
                return found | {n: Snapshot(real.arrays[n], trial.changed(n)) for n in pure}
            pure = [] if {*pure} <= {*same} else [name for name in pure if name in same]
    return found


def _agrees(name: str, real: _Run, trial: _Run, was_poisoned: bool) -> bool:
    differs = wrong_elements(trial.arrays[name], real.arrays[name], None)
    if was_poisoned:
        differs &= trial.changed(name) | real.changed(name)
    return not differs.any() and (not was_poisoned or bool(trial.changed(name).any()))


def _poison(like: Array) -> Array:
    return poison(Expectation(like.shape, like.dtype, None, np.asarray(True), None))


def _is_stored_to(instance: Instance, name: str) -> bool:
    """A store may write what was there already. A launch refuses it a read-only array."""

    def stop(event: Any) -> None:
        if hasattr(event, "grid"):
            raise _AcceptedError

    arrays = {name: instance.inputs[name].view()}
    arrays[name].flags.writeable = False
    launch = Launch(instance.kernel, instance.grid, instance.arguments(arrays), [])
    try:
        with tinytriton.observe(stop), contextlib.suppress(_AcceptedError):
            load_backend("interpreter").launch(launch)
    except LaunchError:
        return True
    return False

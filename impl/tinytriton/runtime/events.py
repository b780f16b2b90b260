"""Lets a tool watch every compilation and launch in the process."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tinytriton.errors import Location

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call

__all__ = ["Compilation", "Launch", "observe"]


@dataclass(frozen=True)
class Compilation:
    """A variant is ready for its backend. `kernel.reason` says why it was needed."""

    kernel: CompiledKernel
    backend: str
    seconds: float


@dataclass
class Launch:
    """A kernel is about to run. An observer may set `profile` for the simulator to fill."""

    kernel: CompiledKernel
    backend: str
    grid: tuple[int, int, int]
    arguments: dict[str, Any]  # per kernel parameter, a number or an `arrays.Array`
    location: Location | None
    profile: Any = None


class WarmTable(dict[Any, Any]):
    """A kernel's shortcuts past the general launch path, and so past the observers."""

    def __init__(self) -> None:
        self.repeater: Callable[..., Any] | None = None
        warm_tables[id(self)] = self

    def clear(self) -> None:
        super().clear()
        self.repeater = None


class CompilationSkipped(Exception):
    """A hook asks that a variant be neither compiled nor launched."""


class Hooks:
    """Stands around the slow steps. `knobs` puts one in its place that calls the user's hooks."""

    def compile(self, kernel: CompiledKernel, backend: str, step: Callable[[], Any]) -> None:
        step()

    def load(self, kernel: CompiledKernel, step: Callable[[], Any]) -> Any:
        return step()

    def watches_launches(self) -> bool:
        """If so, each goes through `launch`, and leaves no shortcut."""
        return False

    def launch(self, call: Call, grid: Sequence[int], step: Callable[[], Any]) -> Any:
        return step()

    def tuned(self, **details: Any) -> None:
        """An autotuner has chosen."""


hooks = Hooks()
in_warmup = ContextVar("in_warmup", default=False)
# Takes the call of a warmup, and the function that compiles it.
warmup_runner: ContextVar[Callable[[Call, Callable[[Call], Any]], Any]] = ContextVar(
    "warmup_runner", default=lambda call, finish: finish(call)
)

Observer = Callable[[Compilation | Launch], None]
observers: list[Observer] = []
warm_tables: weakref.WeakValueDictionary[int, WarmTable] = weakref.WeakValueDictionary()


@contextlib.contextmanager
def observe(observer: Observer) -> Iterator[None]:
    """Call `observer` with each event of any thread, inside a `with` block."""
    observers.append(observer)
    clear_shortcuts()
    try:
        yield
    finally:
        observers.remove(observer)


def announce(event: Compilation | Launch) -> None:
    for observer in tuple(observers):
        observer(event)


def clear_shortcuts() -> None:
    """Sends the next launch of every kernel down the general path."""
    for table in list(warm_tables.values()):
        table.clear()

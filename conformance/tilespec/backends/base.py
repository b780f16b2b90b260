"""What an implementation provides in order to be run against the cases."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from tilespec.arrays import address, map_arrays
from tilespec.dtypes import Array
from tilespec.kernels import KernelSource
from tilespec.variants import PLAIN, Variant


@dataclass(frozen=True)
class Launch:
    """One call of a kernel. Each array argument is a view into one of `buffers`."""

    kernel: KernelSource
    grid: tuple[Any, ...]
    arguments: dict[str, Any]  # by name, launch options included
    buffers: list[Array]  # bytes; a backend with its own memory copies each over and back whole
    checks: frozenset[str] = frozenset()
    variant: Variant = PLAIN
    scratch: str | None = None  # a folder for caches, removed after the run

    def relocated(self, convert: Callable[[Array, int, int], Any]) -> dict[str, Any]:
        """The arguments, with `convert(array, buffer's index, byte offset)` for each array."""

        def locate(array: Array) -> Any:
            offsets = (address(array) - address(buffer) for buffer in self.buffers)
            index, offset = next(
                (i, at) for i, at in enumerate(offsets) if 0 <= at < self.buffers[i].size
            )
            return convert(array, index, offset)

        return {name: map_arrays(value, locate) for name, value in self.arguments.items()}


class LaunchError(Exception):
    """The implementation refused the kernel or stopped it. Any other exception is a crash."""

    def __init__(
        self,
        phase: str | None,  # None: compiling and running cannot be told apart
        message: str,
        *,
        kind: str | None = None,
        source_line: str = "",
        shown: str | None = None,  # the whole text, if it has more than the message
    ) -> None:
        super().__init__(shown or message)
        self.phase, self.message, self.kind, self.source_line = phase, message, kind, source_line


class Backend(ABC):
    """Made without arguments, once to plan the run and once in the process that launches."""

    implementation: ClassVar[str] = "tinytriton"  # the package that `triton` stands for
    computes: ClassVar[bool] = True  # False: it only compiles
    judged_on_phase_alone: ClassVar[bool] = True
    expected_failures: ClassVar[Path | None] = None
    preload: ClassVar[tuple[str, ...]] = ()  # slow imports, done once for all its processes

    def capabilities(self) -> frozenset[str]:
        """Which of a case's `requires` it meets."""
        return frozenset()

    def unavailable(self) -> str | None:
        """Why it cannot run on this machine, if it cannot."""
        return None

    def describe(self) -> str:
        """What is under test, for the results: a version, and the hardware."""
        return self.implementation

    def version(self) -> str | None:
        """The implementation's release, which the `versions` of an expected failure select by."""
        return None

    def variants(self) -> list[Variant]:
        """What `--full` adds."""
        return []

    def optimisations(self) -> list[str]:
        """Those that blame may turn off."""
        return []

    def prepare(self) -> None:  # noqa: B027
        """Called in the launching process, before the implementation is imported."""

    @abstractmethod
    def launch(self, launch: Launch) -> None:
        """Run the kernel to its end, leaving the results in `launch.buffers`."""

    def call(self, launch: Launch, function: Callable[[str], None]) -> None:
        """With the capability `host-functions`: run `function`, which launches kernels.

        It takes the name of the PyTorch device to use, and sees to `launch.buffers` itself.
        """
        raise NotImplementedError

    def cannot_call(self, uses_torch: bool, needs_gpu: bool) -> str | None:
        """Why it cannot run such a host function, if it cannot."""
        return None

    def is_healthy(self) -> bool:
        """Asked after an error. If not, the next item gets a fresh process."""
        return True


def choose_gpu(count: int) -> int:
    """The device of this pytest-xdist worker, so that workers spread over the GPUs."""
    worker = os.environ.get("PYTEST_XDIST_WORKER", "")
    return int("".join(filter(str.isdigit, worker)) or 0) % count

"""What the runtime asks of a backend. A new one is named here and in `settings.BACKENDS`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from tinytriton import settings

if TYPE_CHECKING:
    from tinytriton.options import Target
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call
    from tinytriton.runtime.preconditions import Grid
    from tinytriton.runtime.trials import Trials


class Backend(Protocol):
    listings: tuple[str, ...]  # those of `CompiledKernel.asm` that a dump writes

    def is_available(self) -> bool: ...

    def target(self, call: Call) -> Target:
        """What to compile the call for. It may settle `call.device`."""

    def compile(self, kernel: CompiledKernel) -> object:
        """Makes the last stage that `run` needs."""

    def run(self, call: Call, grid: Grid, key: Any) -> CompiledKernel:
        """Returns the variant that ran. Under `key` it may leave the binder a shortcut."""

    def is_capturing(self, call: Call) -> bool:
        """Whether the launch would be recorded for later, and not run now."""

    def timing_device(self, call: Call) -> str | None:
        """The model of device that an autotuner can time the call on, if there is one."""

    def trials(self, call: Call, do_bench: Callable[..., Any] | None) -> Trials:
        """Times an autotuner's candidates. Asked only if there is a timing device."""


@functools.cache
def get_backend(name: str) -> Backend:
    if name == "cuda":
        from tinytriton.runtime.cuda.backend import Cuda

        return Cuda()
    from tinytriton.runtime.cpu import Interpreter, Simulator
    from tinytriton.runtime.native.backend import Cpu

    on_host: dict[str, type[Backend]] = {
        "interpreter": Interpreter,
        "simulator": Simulator,
        "cpu": Cpu,
    }
    return on_host[name]()


def backends_available() -> tuple[str, ...]:
    """The backends that can run a kernel on this machine."""
    return tuple(name for name in settings.BACKENDS if get_backend(name).is_available())


def libdevice_available() -> bool:
    """Whether kernels that call NVIDIA's maths library can be compiled for the GPU."""
    from tinytriton.codegen.toolchain import find_libdevice

    return find_libdevice() is not None

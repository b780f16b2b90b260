"""`tinytriton doctor`."""

from __future__ import annotations

import platform
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import tinytriton
import tinytriton.language as tl
from tinytriton import settings
from tinytriton.codegen.toolchain import Release, find_libdevice, find_ptxas, release_of
from tinytriton.runtime.cuda import device as cuda
from tinytriton.runtime.cuda.timing import Stopwatch

_CUDA_EXTRA = "install TinyTriton with its `cuda` extra, or a CUDA toolkit"
_OLDEST_DRIVER = Release(12, 0)  # the first with tensor maps


class _Missing(Exception):
    """Something that TinyTriton can work without. The arguments are the lack and its cure."""


def check_machine() -> int:
    """Print a line per check. The status is 1 if anything is broken, rather than just absent."""
    checks: dict[str, Callable[[], str]] = {
        "Python": _python,
        "settings": _settings,
        "cache": _cache,
        "LLVM": _llvm,
        "assembler": _assembler,
        "libdevice": _libdevice,
        "driver": _driver,
        "GPU": _gpus,
        "bindings": _bindings,
        "loading": _loading,
        **{backend: partial(_copy_on, backend) for backend in settings.BACKENDS},
    }
    status = 0
    for name, check in checks.items():
        try:
            verdict, lines = "ok", [check()]
        except _Missing as missing:
            verdict, lines = "absent", [missing.args[0], *(f"fix: {x}" for x in missing.args[1:])]
        except Exception as error:
            verdict, lines, status = "FAILED", str(error).splitlines() or [repr(error)], 1
            if isinstance(error, ImportError):
                lines.append("fix: install TinyTriton again, with its dependencies")
        print(f"{verdict:8}{name:13}" + f"\n{'':21}".join(lines), flush=True)
    return status


def _python() -> str:
    import numpy

    versions = f"NumPy {numpy.__version__}, TinyTriton {tinytriton.VERSION}"
    return f"{platform.python_version()} on {platform.system()} {platform.machine()}, {versions}"


def _settings() -> str:
    now = settings.current()
    off = f", with {', '.join(sorted(now.disable))} off" if now.disable else ""
    return f"backend: {now.backend or 'as the arrays'}, arch: {now.arch or 'as the GPU'}{off}"


def _cache() -> str:
    folder = settings.current().cache_dir
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        lack = f"{folder} cannot be written ({error.strerror}), so every run compiles afresh"
        raise _Missing(lack, "set TINYTRITON_CACHE_DIR to a folder of your own") from None
    return str(folder)


def _llvm() -> str:
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.Target.from_triple("nvptx64-nvidia-cuda")
    return f"{'.'.join(map(str, llvm.llvm_version_info))}, with NVIDIA's target"


def _assembler() -> str:
    if not (path := find_ptxas()):
        raise _Missing("no ptxas: the driver assembles, and only it counts registers", _CUDA_EXTRA)
    return f"{path}, release {release_of(path)}"


def _libdevice() -> str:
    if not (path := find_libdevice()):
        raise _Missing("kernels that call log, sin or libdevice run on the CPU only", _CUDA_EXTRA)
    return str(path)


def _driver() -> str:
    if problem := cuda.why_no_gpu():
        cure = "to use a GPU, install cuda-bindings and NVIDIA's driver, and check with nvidia-smi"
        raise _Missing(problem, cure)
    if (driver := _driver_release()) < _OLDEST_DRIVER:
        raise RuntimeError(f"CUDA {driver} is too old\nfix: update to {_OLDEST_DRIVER} or later")
    return f"CUDA {driver}"


def _driver_release() -> Release:
    return Release.of_number(cuda.call("cuDriverGetVersion"))


def _devices() -> list[cuda.Device]:
    return [*map(cuda.get_device, range(cuda.call("cuDeviceGetCount")))]


def _gpus() -> str:
    if cuda.why_no_gpu():
        raise _Missing("kernels run on the CPU")
    return "; ".join(f"{each.name}, running {each.target(None).arch} code" for each in _devices())


def _bindings() -> str:
    """Timing is where bindings for CUDA 13 can need more than a CUDA 12 driver has."""
    if cuda.why_no_gpu():
        raise _Missing("there is no driver to check them against")
    with Stopwatch(cuda.get_device(0), 0) as stopwatch:
        stopwatch.lap(lambda: None)
        stopwatch.read()
    return f"for CUDA {Release.of_number(cuda.api().CUDA_VERSION)}, and they can time a kernel"


def _loading() -> str:
    """A driver loads what a ptxas of its own major release made, or of an earlier one."""
    if cuda.why_no_gpu():
        raise _Missing("there is no driver to check the assembler against")
    driver, path = _driver_release(), find_ptxas()
    ptxas = release_of(path) if path else None
    if ptxas and ptxas.major <= driver.major:
        return f"a CUDA {driver} driver loads what ptxas {ptxas} assembles"
    lack = f"a CUDA {driver} driver cannot load what ptxas {ptxas} assembles"
    lack, cure = (lack, cuda.FOR_CUDA_12) if ptxas else ("there is no ptxas", _CUDA_EXTRA)
    versions = (each.target(None).instruction_set.ptx_version for each in _devices())
    if any(version and version > driver.newest_ptx for version in versions):
        raise RuntimeError(f"{lack}, and the driver is too old for our PTX\nfix: {cure}")
    raise _Missing(f"{lack}, so the driver assembles each kernel itself", cure)


@tinytriton.jit
def _copy(source: Any, target: Any, n: Any, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + i, tl.load(source + i, mask=i < n), mask=i < n)


def _copy_on(backend: str) -> str:
    import numpy as np

    source, target = np.arange(1000, dtype=np.float32), np.zeros(1000, np.float32)
    with tinytriton.configure(backend=backend):
        if backend not in tinytriton.backends_available():
            _copy.warmup(source, target, 1000, 256)
            raise _Missing("a copy kernel compiles, and there is no GPU to run it")
        _copy[(4,)](source, target, 1000, 256)
    if wrong := np.count_nonzero(source != target):
        raise RuntimeError(f"a copy kernel got {wrong} of 1000 numbers wrong; please report it")
    return "a copy kernel gives the right result" + (_cpu() if backend == "cpu" else "")


def _cpu() -> str:
    from tinytriton.native.processors import processor
    from tinytriton.runtime.native.threads import thread_count

    chosen = processor(settings.current().cpu)
    vectors = f"{8 * chosen.register_bytes}-bit vectors"
    return f", on {chosen.name} with {vectors} and {thread_count()} threads"

"""Finds NVIDIA's tools: in the wheels of the `cuda` extra, on PATH, or in a CUDA toolkit."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tinytriton.errors import KernelError

__all__ = ["find_disassembler", "find_libdevice", "find_ptxas"]


class Release(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @classmethod
    def of_number(cls, number: int) -> Release:
        """As the driver counts: 12080 is 12.8."""
        return cls(*divmod(number // 10, 100))

    @property
    def newest_ptx(self) -> tuple[int, int]:
        """The version of PTX that its ptxas and its driver can read. CUDA 12.6 brought none."""
        return self.major - 4, self.minor - (self.major == 12 and self.minor >= 6)


OLDEST_PTXAS = Release(12, 8)  # the oldest whose machine code we check
GET_PTXAS = f"install the `cuda` extra, or CUDA {OLDEST_PTXAS} or later"
_PTXAS_VARIABLES = ("TINYTRITON_PTXAS", "TRITON_PTXAS_PATH")


def _wheels(folder: str) -> list[Path]:
    return [Path(entry, "nvidia", folder) for entry in filter(None, sys.path)]


def _roots() -> list[Path]:
    homes = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    usual = (sys.prefix, "/usr/local/cuda", "/opt/cuda")
    return [*map(Path, homes), *_wheels("cu13"), *_wheels("cuda_nvcc"), *map(Path, usual)]


def _programs(name: str, folders: Iterable[str | Path]) -> list[Path]:
    found = (shutil.which(name, path=folder) for folder in folders if folder)
    return list(dict.fromkeys(Path(path) for path in found if path))


def _everywhere(name: str) -> list[Path]:
    return _programs(name, [*os.get_exec_path(), *(root / "bin" for root in _roots())])


@cache
def release_of(ptxas: Path) -> Release | None:
    """None if it does not run, or names no release."""
    try:
        said = subprocess.run([ptxas, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return None
    found = re.search(rb"release (\d+)\.(\d+)", said)
    return Release(int(found[1]), int(found[2])) if found else None


@cache
def find_ptxas() -> Path | None:
    """The one that the user names, or else the `cuda` extra's, or else the newest."""
    for variable in _PTXAS_VARIABLES:
        if named := os.path.expanduser(os.environ.get(variable, "").strip()):
            path = Path(shutil.which(named) or named).absolute()
            return _newest([path], f"point {variable} at a ptxas of {OLDEST_PTXAS} or later")
    for path in _programs("ptxas", (root / "bin" for root in _wheels("cu13"))):
        if release_of(path):
            return path
    others = _everywhere("ptxas")
    return _newest(others, GET_PTXAS) if others else None


def _newest(paths: list[Path], hint: str) -> Path:
    best = max(paths, key=lambda path: release_of(path) or (0, 0))
    release = release_of(best)
    if release is None:
        message = f"{best} is not a ptxas that runs here: it names no release"
    elif release < OLDEST_PTXAS:
        message = f"{best} is ptxas {release}, which is too old: the oldest is {OLDEST_PTXAS}"
    else:
        return best
    raise KernelError("compile", "unsupported", message, hint=hint)


@cache
def find_disassembler() -> Path | None:
    """`nvdisasm`."""
    return next(iter(_everywhere("nvdisasm")), None)


@cache
def find_libdevice() -> Path | None:
    beside_ptxas = [ptxas.resolve().parent.parent] if (ptxas := find_ptxas()) else []
    files = [root / "nvvm/libdevice/libdevice.10.bc" for root in (*beside_ptxas, *_roots())]
    files.append(Path("/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"))  # Debian's
    return next((file for file in files if file.is_file()), None)

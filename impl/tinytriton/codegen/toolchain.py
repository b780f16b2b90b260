"""Finds NVIDIA's tools: on PATH, in a CUDA toolkit, or in NVIDIA's wheels."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

__all__ = ["find_disassembler", "find_libdevice", "find_ptxas"]

_WHEEL_FOLDERS = ("nvidia/cu13", "nvidia/cuda_nvcc")


def _roots() -> Iterator[Path]:
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        if home := os.environ.get(variable):
            yield Path(home)
    for entry in filter(None, sys.path):
        yield from (Path(entry, folder) for folder in _WHEEL_FOLDERS)
    yield from (Path(sys.prefix), Path("/usr/local/cuda"), Path("/opt/cuda"))


def _find_program(name: str) -> Path | None:
    folders = [os.environ.get("PATH", ""), *(str(root / "bin") for root in _roots())]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found) if found else None


@cache
def find_ptxas() -> Path | None:
    return _find_program("ptxas")


@cache
def find_disassembler() -> Path | None:
    """`nvdisasm`."""
    return _find_program("nvdisasm")


@cache
def find_libdevice() -> Path | None:
    beside_ptxas = [ptxas.resolve().parent.parent] if (ptxas := find_ptxas()) else []
    files = [root / "nvvm/libdevice/libdevice.10.bc" for root in (*beside_ptxas, *_roots())]
    files.append(Path("/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"))  # Debian's
    return next((file for file in files if file.is_file()), None)

"""The machine instructions in a cubin."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from tinytriton.codegen.toolchain import find_disassembler

__all__ = ["get_sass"]


def get_sass(cubin: bytes) -> str:
    tool = find_disassembler()
    if tool is None:
        raise FileNotFoundError("showing SASS needs nvdisasm, from a CUDA toolkit")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        return subprocess.run([tool, "-c", path], capture_output=True, text=True, check=True).stdout

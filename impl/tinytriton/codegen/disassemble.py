"""The machine instructions in a cubin."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from tinytriton.codegen.toolchain import find_disassembler

__all__ = ["get_sass"]


def get_sass(cubin: bytes, line_info: bool = False) -> str:
    """With `line_info`, comments name the line of source that each instruction came from."""
    tool = find_disassembler()
    if tool is None:
        raise FileNotFoundError("showing SASS needs nvdisasm, from a CUDA toolkit")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        command = [str(tool), "-c", *["-g"] * line_info, str(path)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

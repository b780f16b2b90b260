"""Runs the launch that a reproducer holds."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tinytriton import settings
from tinytriton.ir.parser import parse_kernel
from tinytriton.options import Options
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.cuda.device import current_device
from tinytriton.runtime.jit import jit
from tinytriton.runtime.preconditions import Grid
from tinytriton.verify.copies import Workspace, moved


@jit
def _stand_in() -> None:
    pass


def replay(
    script: str,
    tile_ir: str,
    backend: str,
    options: Options,
    grid: Grid,
    blocks: list[tuple[int, int]],
    arguments: list[tuple[str, Any]],
) -> None:
    """Verifies the launch again. TINYTRITON_BACKEND and TINYTRITON_DISABLE apply."""
    kernel, now = parse_kernel(tile_ir), settings.current()
    with settings.configure(backend=now.backend or backend, verify=True):
        call = _stand_in.plan()
    call.device = current_device() if call.backend == "cuda" else None
    options = replace(options, disabled=options.disabled | now.disable)
    call.kernel = call.kernel.rewritten(kernel, options, tile_ir)
    with (
        Workspace() as workspace,
        contextlib.closing(np.load(Path(script).with_name("arrays.npz"))) as data,
    ):
        copies = [workspace.allocate(call.device, size, low) for low, size in blocks]
        for number, copy in enumerate(copies):
            copy.write(np.resize(data[f"block{number}"], copy.size))
        regions = [copy._replace(low=low) for copy, (low, _) in zip(copies, blocks, strict=True)]
        for (name, value), parameter in zip(arguments, kernel.body.args, strict=True):
            if isinstance(value, tuple):
                address, low, high = value
                array = Array(parameter.type.pointee, address, low, high, call.device, name=name)
                value = moved(array, regions, copies)
                call.binding.arrays.append(value)
            call.binding.names.append(name)
            call.binding.values.append(value)
        call.run(grid)

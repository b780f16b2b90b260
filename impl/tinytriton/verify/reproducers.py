"""Writes a launch as a script and its data, which need none of the user's code; and replays one."""

from __future__ import annotations

import contextlib
import pprint
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import tinytriton
from tinytriton import settings
from tinytriton.ir.parser import parse_kernel
from tinytriton.ir.printer import print_kernel
from tinytriton.options import Options
from tinytriton.runtime import driver
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.jit import jit
from tinytriton.verify import ledger
from tinytriton.verify.copies import Workspace, moved, regions_of

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Grid
    from tinytriton.verify.comparison import Comparison

MAX_FLOAT_BYTES = 32 << 20  # of one array; the replay repeats them. Integers may be indices.

_SCRIPT = """{story}
from math import inf, nan

from tinytriton.options import Library, Options, Target
from tinytriton.verify.reproducers import replay

TILE_IR = (
{tile_ir})
LAUNCH = {launch}

replay(__file__, TILE_IR, **LAUNCH)
"""


def write_reproducer(comparison: Comparison, ran: CompiledKernel, story: str) -> Path:
    call = comparison.call
    folder = Path(tempfile.mkdtemp(prefix=re.sub(r"\W", "_", ran.name) + "-", dir=ledger.folder()))
    regions, blocks, data = regions_of(call.binding.arrays), [], {}
    saved = dict(zip(comparison.regions, comparison.before, strict=True))
    for number, region in enumerate(regions):
        floats = all(x.element.kind == "float" for x in call.binding.arrays if region.holds(x))
        size = min(region.size, MAX_FLOAT_BYTES) if floats else region.size
        data[f"block{number}"] = saved.get(region, region)._replace(size=size).read()
        blocks.append((region.low, region.size))
    np.savez(folder / "arrays.npz", **data)
    launch = {
        "backend": call.backend,
        "options": ran.options,
        "grid": comparison.grid,
        "blocks": blocks,
        "arguments": [
            (name, (value.address, value.low, value.high) if type(value) is Array else value)
            for name, value in zip(call.binding.names, call.binding.values, strict=True)
        ],
    }
    story = f"TinyTriton {tinytriton.VERSION}\n\n{story}\n\n{ran.function.src}"
    script = _SCRIPT.format(
        story="".join(f"# {line}".rstrip() + "\n" for line in story.splitlines()),
        tile_ir="".join(f"    {line!r}\n" for line in print_kernel(ran.tile_ir).splitlines(True)),
        launch=pprint.pformat(launch, width=100, sort_dicts=False),
    )
    (folder / "reproduce.py").write_text(script, encoding="utf-8")
    return folder / "reproduce.py"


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
    call.device = driver.current_device() if call.backend == "cuda" else None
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

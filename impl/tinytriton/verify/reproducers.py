"""Writes a launch as a script and its data, which need none of the user's code."""

from __future__ import annotations

import pprint
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import tinytriton
from tinytriton.ir.printer import print_kernel
from tinytriton.runtime.arrays import Array
from tinytriton.verify import ledger
from tinytriton.verify.copies import regions_of

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.verify.comparison import Comparison

MAX_FLOAT_BYTES = 32 << 20  # of one array; the replay repeats them. Integers may be indices.

_SCRIPT = """{story}
from math import inf, nan

from tinytriton.options import Library, Options, Target
from tinytriton.verify.replay import replay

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

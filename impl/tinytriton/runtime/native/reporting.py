"""Turns what a launch recorded into printed text and errors."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinytriton.errors import KernelError
from tinytriton.interpreter.effects import format_print
from tinytriton.native.effects import Site
from tinytriton.native.frames import Launch, Printed, Status
from tinytriton.numerics.casts import numpy_dtype
from tinytriton.runtime.errors import calling_line
from tinytriton.runtime.native.threads import MOST_THREADS, STALL_SECONDS


def _coordinates(words: Any, program: int) -> tuple[int, int, int]:
    x, y = words[Launch.GRID_X], words[Launch.GRID_Y]
    return program % x, program // x % y, program // (x * y)


def flush_prints(words: Any, sites: Sequence[Site]) -> None:
    """Writes program by program, as if they had run one after another."""
    lines, address = list[tuple[int, int, str]](), words[Launch.PRINTED]
    while address:
        header = (ctypes.c_int64 * Printed.OPERANDS).from_address(address)[:]
        site, program = sites[header[Printed.SITE]], header[Printed.PROGRAM]
        *offsets, size = site.offsets()
        data = ctypes.string_at(address, size)
        tiles = [
            np.frombuffer(data, numpy_dtype(type.element), type.size, offset).reshape(type.shape)
            for type, offset in zip(site.types, offsets, strict=True)
        ]
        text = format_print(_coordinates(words, program), site.text, tiles, site.types, site.in_hex)
        lines.append((program, -len(lines), text))
        ctypes.CDLL(None).free(ctypes.c_void_p(address))
        address = header[Printed.PREVIOUS]
    sys.stdout.writelines(f"{text}\n" for *_, text in sorted(lines))


def failure(words: Any, sites: Sequence[Site]) -> Exception:
    if words[Launch.STATUS] == Status.NO_MEMORY:
        return MemoryError(f"no room for a thread's {words[Launch.SCRATCH_BYTES]:,} bytes of tiles")
    site = sites[words[Launch.STATUS] - Status.ASSERTION]
    where = f"program {_coordinates(words, words[Launch.FAILED_PROGRAM])}"
    if shape := site.types[0].shape:
        where += (
            f", lane {[int(at) for at in np.unravel_index(words[Launch.FAILED_ELEMENT], shape)]}"
        )
    message = ": ".join(filter(None, ["assertion failed", site.text]))
    return KernelError("run", "assert", f"{message} (in {where})", site.location)


def deadlock(name: str, programs: int) -> KernelError:
    message = (
        f"every running program of {name} has waited for {STALL_SECONDS:g} s, and none can end"
    )
    hint = "TINYTRITON_BACKEND=interpreter names the loop"
    if programs > MOST_THREADS:
        hint = f"at most {MOST_THREADS} of its {programs} programs run at once; {hint}"
    return KernelError("run", "deadlock", message, calling_line(), "order.progress", hint)

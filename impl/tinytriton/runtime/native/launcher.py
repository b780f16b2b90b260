"""Packs a kernel's arguments and runs its programs, with little work per launch."""

from __future__ import annotations

import ctypes
import struct
from typing import TYPE_CHECKING, Any

from tinytriton.native.compiling import NativeCode
from tinytriton.native.frames import ENTRY, Launch
from tinytriton.native.maths import link_symbols
from tinytriton.runtime.binder import started
from tinytriton.runtime.native import reporting
from tinytriton.runtime.native.loading import get_driver, link
from tinytriton.runtime.native.threads import run_together, run_watched, thread_count
from tinytriton.runtime.packing import Repeat, struct_code
from tinytriton.runtime.preconditions import GRID_LIMITS

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel

# In ops on vectors, of which a core does about one per nanosecond.
_WORK_PER_THREAD = 50_000  # less is not worth waking one for
_WORK_PER_CHUNK = 50_000
_CHUNKS_PER_THREAD = 8  # at least, so that threads end together
_GUESSED_TURNS = 64  # of a kernel's loops, until a launch has counted


class Launcher:
    """`start(x, y, z, stream, *values)` runs the kernel to its end. A gap is a None."""

    def __init__(self, kernel: CompiledKernel, code: NativeCode, has_gaps: bool) -> None:
        self.kernel, self._code = kernel, code
        self._library = link(code.object_file, [ENTRY], link_symbols(code.symbols))
        self._work = code.most_work * (_GUESSED_TURNS if code.has_loops else 1)  # per program
        self._has_gaps = has_gaps
        arguments = "".join(f"{struct_code(name)}0q" for name in code.parameters)  # a word each
        zeroed = 8 * (Launch.ARGUMENTS - Launch.STATUS)
        self._layout = struct.Struct(f"{Launch.STATUS}q{zeroed}x{arguments}")
        self.start = self._make_start()

    def repeating(self, launch: Repeat) -> list[str]:
        values = [launch.varying.get(at) or launch.quote(x) for at, x in enumerate(launch.values)]
        arguments = ", ".join([*map(launch.quote, launch.sizes), "0", *values])
        return [f"return {launch.quote(self.start)}({arguments})"]

    def _make_start(self) -> Any:
        code, kernel, pack, has_gaps = (
            self._code,
            self.kernel,
            self._layout.pack_into,
            self._has_gaps,
        )
        function, scratch, cost = self._library[ENTRY], code.scratch_bytes, code.work
        run_alone, free = get_driver().work_as_caller, list[tuple[Any, int]]()
        is_plain = not (code.has_loops or code.sites)
        most_x, most_y, most_z = GRID_LIMITS

        def start(x: int, y: int, z: int, stream: int, *values: Any) -> CompiledKernel:
            if x > most_x or y > most_y or z > most_z:
                raise ValueError("the general path explains")
            try:
                buffer = free.pop()
            except IndexError:
                memory = (ctypes.c_int64 * (self._layout.size // 8))()
                buffer = memoryview(memory).cast("B").cast("q"), ctypes.addressof(memory)
            words, address = buffer
            if has_gaps:
                values = tuple([value for value in values if value is not None])
            programs = x * y * z
            pack(words, 0, function, scratch, cost, x, y, z, programs, *values)
            try:
                if not is_plain or programs * self._work >= 2 * _WORK_PER_THREAD:
                    self._run(words, address, programs)
                elif run_alone(address):
                    raise reporting.failure(words, code.sites)
            except Exception as error:
                raise started(error) from None
            free.append(buffer)
            return kernel

        return start

    def _run(self, words: Any, address: int, programs: int) -> None:
        code, threads = self._code, min(programs, programs * self._work // _WORK_PER_THREAD)
        threads = min(threads, thread_count()) if threads > 1 else 1
        try:
            if code.may_wait:
                words[Launch.CHUNK] = 1
                if not run_watched(address, words, threads, programs):
                    raise reporting.deadlock(self.kernel.name, programs)
            elif threads > 1:
                chunk = min(
                    programs // (threads * _CHUNKS_PER_THREAD), _WORK_PER_CHUNK // self._work
                )
                words[Launch.CHUNK] = max(1, chunk)
                run_together(address, words, threads)
            else:
                get_driver().work_as_caller(address)
        finally:
            if words[_PRINTED]:
                reporting.flush_prints(words, code.sites)
        if words[_STATUS]:
            raise reporting.failure(words, code.sites)
        self._work = words[_WORK] // programs + 1


_STATUS, _PRINTED, _WORK = map(int, (Launch.STATUS, Launch.PRINTED, Launch.WORK))  # enums are slow

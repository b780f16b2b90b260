"""Compiles in other processes, since threads would queue for Python's lock and for LLVM's."""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tinytriton import settings
from tinytriton.codegen.toolchain import find_libdevice, find_ptxas
from tinytriton.ir.core import Kernel
from tinytriton.options import Context, Options
from tinytriton.runtime.compiled import binary_key, code_hash
from tinytriton.runtime.compiling import Binary, compile_kernel

MAX_WORKERS = 8
FEWEST_JOBS = 6  # starting a worker takes as long as a few compiles
_IDLE_SECONDS = 20
_PACKAGES = str(Path(__file__).parents[2])
# Not `multiprocessing`, which would fork a process that uses the GPU, or run its script again.
_PROGRAM = f"import sys; sys.path.append({_PACKAGES!r}); import {__name__} as it; it.serve()"

_idle: list[_Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Setup(NamedTuple):
    """What another process needs to compile as this one does."""

    settings: settings.Settings
    ptxas: Path | None

    @classmethod
    def of_this_thread(cls) -> Setup:
        return cls(settings.current(), find_ptxas())

    def variables(self) -> dict[str, str]:
        """Those under which it finds the same assembler."""
        return {"TINYTRITON_PTXAS": str(self.ptxas or ""), "TRITON_PTXAS_PATH": ""}

    def run(self, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """In a process that was started otherwise. It keeps the assembler afterwards."""
        before = {name: os.environ.get(name) for name in self.variables()}
        os.environ.update(self.variables())
        try:
            for find in (find_ptxas, find_libdevice):
                find.cache_clear()
                find()
        finally:
            for name, value in before.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value
        with settings.adopted(self.settings):
            return job(*args, **kwargs)


def count() -> int:
    """How many may usefully run at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_WORKERS)


def compile_elsewhere(tile_ir: Kernel, options: Options) -> Binary | None:
    """None on any failure: the caller then compiles it, and meets the error first hand."""
    try:
        request = pickle.dumps((tile_ir, options, binary_key(code_hash(tile_ir, options))))
        try:
            worker = _idle.pop()
        except IndexError:
            worker = _Worker()
        return worker.ask(request)
    except Exception:
        return None


class _Worker:
    """A process that ends when it has been idle for a while, or when this one does."""

    def __init__(self) -> None:
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        pipes["env"] = os.environ | Setup.of_this_thread().variables()
        command = [sys.executable, "-P", "-c", _PROGRAM]
        self._process: Any = subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes)
        self._last_used = time.monotonic()
        threading.Thread(target=self._retire, daemon=True).start()

    def ask(self, request: bytes) -> Binary | None:
        self._process.stdin.write(request)
        self._process.stdin.flush()
        binary: Binary | None = pickle.load(self._process.stdout)
        self._last_used = time.monotonic()
        _idle.append(self)
        return binary

    def _retire(self) -> None:
        while self._process.poll() is None:
            time.sleep(_IDLE_SECONDS / 4)
            if time.monotonic() > self._last_used + _IDLE_SECONDS:
                with contextlib.suppress(ValueError):  # it is busy
                    _idle.remove(self)
                    self._process.kill()
                    self._process.communicate()


def serve() -> None:
    """Answer each request on the input, until it ends."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        tile_ir, options, key = pickle.load(sys.stdin.buffer)
        if binary_key(code_hash(tile_ir, options)) != key:
            return  # the asker has another toolchain or another TinyTriton, so it is on its own
        binary = None
        with contextlib.suppress(Exception):
            binary = compile_kernel(tile_ir, Context(options))
        pickle.dump(binary, answers)
        answers.flush()

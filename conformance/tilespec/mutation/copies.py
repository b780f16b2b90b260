"""A private copy of the compiler, and processes that import it in place of the real one."""

from __future__ import annotations

import builtins
import importlib.util
import mmap
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from tilespec.isolation import Runner
from tilespec.mutation.mutants import PROBE

_MEMORY_BYTES = 6 << 30  # a mutant may ask for any amount


class CompilerCopy:
    def __init__(self, package: Path, folder: Path, probes: int) -> None:
        self._folder, self._package = folder, folder / package.name
        shutil.copytree(package, self._package)
        (folder / "probes").write_bytes(bytes(probes + 1))
        self._flags = _map(folder / "probes")

    def take_reached(self) -> list[int]:
        """The probes that were reached since the last call."""
        reached = [number for number, flag in enumerate(self._flags[:]) if flag]
        self._flags[:] = bytes(len(self._flags))
        return reached

    @contextmanager
    def running(self, sources: Mapping[str, bytes], timeout: float) -> Iterator[Runner]:
        """A runner of the compiler with these files replaced."""
        originals = {file: (self._package / file).read_bytes() for file in sources}
        self._write(sources)
        try:
            with closing(Runner([], timeout, setup=partial(_use, self._folder))) as runner:
                yield runner
        finally:
            self._write(originals)

    def _write(self, sources: Mapping[str, bytes]) -> None:
        for file, source in sources.items():
            path = self._package / file
            path.write_bytes(source)
            # Cached bytecode is matched by size and whole seconds, which two mutants can share.
            Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)


def _map(path: Path) -> mmap.mmap:
    with path.open("r+b") as file:
        return mmap.mmap(file.fileno(), 0)


def _use(folder: Path) -> None:
    assert "tinytriton" not in sys.modules, "the real compiler is already imported"
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = False  # each mutant imports the compiler anew
    flags = _map(folder / "probes")
    setattr(builtins, PROBE, lambda number: flags.__setitem__(number, 1))
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))

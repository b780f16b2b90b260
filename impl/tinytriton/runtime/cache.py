"""Compiled kernels and tuning choices on disk. Anything that goes wrong here is just a miss."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import time
import uuid
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tinytriton import settings
from tinytriton.compat.old_paths import serve_attributes

if TYPE_CHECKING:
    from tinytriton.compat.cache import FileCacheManager, get_cache_manager

__all__ = ["FileCacheManager", "get_cache_manager", "load", "make_key", "store"]

# Keys spread evenly over 256 folders, so a write need only look at its own to bound the whole.
MAX_BYTES = 1 << 30
_FOLDERS = 256
_ABANDONED_SECONDS = 3600


def make_key(*parts: Any) -> str:
    """A digest of the parts and of the compiler itself."""
    return hashlib.sha256(repr((_compiler_version(), parts)).encode()).hexdigest()


def load(key: str) -> Any:
    """What was stored under `key`, or None."""
    path = _path(key)
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if data[:32] != _checksum(key, data[32:]):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # the least recently used entries go first
    return pickle.loads(zlib.decompress(data[32:]))


def store(key: str, value: Any) -> None:
    payload = zlib.compress(pickle.dumps(value), 1)
    path = _path(key)
    with contextlib.suppress(OSError):
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        write_whole(path, _checksum(key, payload) + payload)
        _prune(path.parent)


def _path(key: str) -> Path:
    return settings.current().cache_dir / key[:2] / f"{key}.entry"


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def write_whole(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    entries = []
    for file in os.scandir(folder):
        with contextlib.suppress(OSError):  # another process may prune too
            status = file.stat()
            if file.name.endswith(".entry"):
                entries.append((status.st_mtime, status.st_size, file.path))
            elif file.name.endswith(".partial") and (
                status.st_mtime < time.time() - _ABANDONED_SECONDS
            ):
                os.unlink(file.path)
    kept = 0
    for _, size, path in sorted(entries, reverse=True):
        if kept + size <= MAX_BYTES // _FOLDERS:
            kept += size
        else:
            with contextlib.suppress(OSError):
                os.unlink(path)


@functools.cache
def _compiler_version() -> str:
    """Changes with any edit to this package, which a version number would not."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        with contextlib.suppress(OSError):
            digest.update(path.read_bytes())
    return digest.hexdigest()


# The package is read when it is imported, so that a later upgrade cannot lend us its name.
_compiler_version()
serve_attributes(__name__)

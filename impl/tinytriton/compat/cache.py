"""What libraries import from `triton.runtime.cache`."""

from __future__ import annotations

import os
import pkgutil
import warnings
from pathlib import Path
from typing import Any

from tinytriton import settings
from tinytriton.runtime.cache import make_key, write_whole


class FileCacheManager:
    """A folder of files under one key, for libraries that keep their own data beside Triton's."""

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        self.key = key
        self.cache_dir = str(settings.current().cache_dir / "libraries" / key)
        self.lock_path = self._make_path("lock")
        os.makedirs(self.cache_dir, exist_ok=True)

    def _make_path(self, filename: str) -> str:
        return os.path.join(self.cache_dir, filename)

    def has_file(self, filename: str) -> bool:
        return os.path.exists(self._make_path(filename))

    def get_file(self, filename: str) -> str | None:
        return self._make_path(filename) if self.has_file(filename) else None

    def put(self, data: Any, filename: str, binary: bool = True) -> str:
        path = self._make_path(filename)
        write_whole(Path(path), data if isinstance(data, bytes) else str(data).encode())
        return path


def get_cache_manager(key: str) -> FileCacheManager:
    """An instance of the class that `TRITON_CACHE_MANAGER` names as `module:Class`, or of ours."""
    manager = FileCacheManager
    if name := os.environ.get("TRITON_CACHE_MANAGER"):
        try:
            manager = pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            # It may have been set for upstream, whose remote cache we lack.
            message = f"TRITON_CACHE_MANAGER={name} is ignored, as it cannot be imported: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    return manager(key)


def triton_key() -> str:
    """Identifies the compiler, for caches that hold its work."""
    return f"tinytriton-{make_key()}"

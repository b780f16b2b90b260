"""Files that a run writes: known to be writable before it, and whole or unchanged after it."""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from pathlib import Path

from tilespec.errors import SetupError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_LEAST_ROOM = 1 << 20


def check_writable(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise SetupError(f"{path} is a folder")
        if path.exists():
            path.open("ab").close()
        with tempfile.TemporaryFile(dir=path.resolve().parent, buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None


def write_whole(path: Path, text: str) -> None:
    """If this fails, an earlier file stays as it was."""
    target = path.resolve()
    partial = target.with_name(f".{os.getpid()}.partial") if _is_replaceable(target) else target
    try:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
        partial.replace(target)
    except OSError as error:
        if partial != target:
            partial.unlink(missing_ok=True)
        raise SetupError(f"cannot write {path}: {error.strerror}") from None


def _is_replaceable(path: Path) -> bool:
    """Unlike a device or a pipe."""
    return path.is_file() or not path.exists()


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    try:
        if cause := lack_of_room():
            raise SetupError(cause)
        return tempfile.TemporaryDirectory(prefix="tilespec-", ignore_cleanup_errors=True)
    except OSError as error:
        raise SetupError(f"cannot make a temporary folder: {error.strerror}; set TMPDIR") from None


def lack_of_room(error: BaseException | None = None) -> str | None:
    """What to say if a full disk may be behind a failure. Tools such as ptxas do not say so."""
    folder = tempfile.gettempdir()
    while error is not None and getattr(error, "errno", None) not in _NO_ROOM:
        error = error.__cause__ or error.__context__
    file = getattr(error, "filename", None)
    if shutil.disk_usage(folder).free < _LEAST_ROOM or (file and Path(file).is_relative_to(folder)):
        return f"the temporary folder {folder} is full; free some space, or set TMPDIR"
    return None if error is None else f"there is no room to write {file or 'a file'}: {error}"

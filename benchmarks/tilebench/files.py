"""Writing so that a failure loses nothing, and finding out early that writing would fail."""

from __future__ import annotations

import contextlib
import os
import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tilebench.errors import BenchError

ROOM_BYTES = 4 << 20  # more than one compilation's temporary files


def write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    """No file is replaced until every one has been written in full."""
    drafts = {name: folder / f".{name}.draft" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, draft in drafts.items():
            if (folder / name).is_dir():
                raise BenchError(f"cannot write in {folder}: {name} is a folder")
            draft.write_bytes(files[name])
        for name, draft in drafts.items():
            os.replace(draft, folder / name)
    except OSError as error:
        raise BenchError(f"cannot write in {folder}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def require_writable(folder: Path) -> None:
    probe = f".{secrets.token_hex(4)}"
    write_together(folder, {probe: b"\n"})
    (folder / probe).unlink()


def require_temporary_room() -> None:
    """Without it compilers fail in ways that would be stored as the kernel's fault."""
    folder = tempfile.gettempdir()
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(ROOM_BYTES))
    except OSError as error:
        raise BenchError(
            f"cannot write in the temporary folder {folder}: {error.strerror};"
            " free some space there, or set TMPDIR"
        ) from None

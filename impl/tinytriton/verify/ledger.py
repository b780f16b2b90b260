"""The log that all processes of a run append to, and the summary that the first of them prints.

Each entry is written at once, so a process may end in any way without losing one.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from tinytriton.options import is_on

Outcome = Literal["agrees", "differs", "not compared", "diagnosis"]

FOLDER_VARIABLE = "_TINYTRITON_VERIFY_FOLDER"
_LOG = "log.jsonl"
_opening = threading.Lock()
_folder: str | None = None  # for forked children, and in case the program clears its environment
_owner: int | None = None  # the process that started the run


def folder() -> Path:
    """The run's. A process that inherits none starts a run."""
    global _folder
    with _opening:
        _folder = os.environ.get(FOLDER_VARIABLE) or _folder
        if _folder is None:
            start()
        assert _folder
        return Path(_folder)


def start() -> None:
    """Makes this process the one that ends the run. An enclosing run gets the entries too."""
    global _folder, _owner
    if _owner != os.getpid():
        _folder, _owner = tempfile.mkdtemp(prefix="tinytriton-verify-"), os.getpid()
        atexit.register(_finish, Path(_folder), _owner, os.environ.get(FOLDER_VARIABLE))
    if _folder and is_on(os.environ.get("TINYTRITON_VERIFY")):
        os.environ[FOLDER_VARIABLE] = _folder


def start_if_asked() -> None:
    if is_on(os.environ.get("TINYTRITON_VERIFY")):
        folder()


def record(outcome: Outcome, kernel: str, **details: Any) -> None:
    _append(folder(), [{"outcome": outcome, "kernel": kernel, **details}])


def read(run: Path) -> list[dict[str, Any]]:
    entries = []
    with contextlib.suppress(FileNotFoundError), open(run / _LOG, encoding="utf-8") as log:
        for line in log:
            with contextlib.suppress(ValueError):  # cut short by a full disk
                entries.append(json.loads(line))
    return entries


def summarise(entries: list[dict[str, Any]]) -> str:
    def those(outcome: Outcome) -> list[dict[str, Any]]:
        return [entry for entry in entries if entry["outcome"] == outcome]

    agreed, differed, left = those("agrees"), those("differs"), those("not compared")
    exact = sum(entry["exact"] for entry in agreed)
    lines = [
        f"{_launches(len(agreed))} verified ({exact:,} exactly), "
        f"{len(differed):,} wrong, {len(left):,} not compared"
    ]
    reasons = Counter((entry["kernel"], entry["reason"]) for entry in left)
    for (kernel, reason), count in sorted(reasons.items()):
        lines.append(f"not compared: {kernel}, {_launches(count)}: {reason}")
    diagnoses = {entry["id"]: entry["text"] for entry in those("diagnosis")}
    for entry in differed:
        lines += [
            entry["text"],
            diagnoses.get(entry["id"], "  its process ended with no diagnosis"),
        ]
    return "\n".join(lines)


def say(text: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # the program may have closed it
        print(f"tinytriton verify: {text}", file=sys.stderr, flush=True)


def _append(run: Path, entries: list[dict[str, Any]]) -> None:
    try:
        with open(run / _LOG, "ab", buffering=0) as log:  # one write, so lines never mix
            log.write("".join(json.dumps(entry) + "\n" for entry in entries).encode())
    except OSError as error:
        say(f"the summary will be incomplete, as the log cannot be written: {error}")


def _launches(count: int) -> str:
    return "1 launch" if count == 1 else f"{count:,} launches"


def _finish(run: Path, owner: int, enclosing: str | None) -> None:
    if os.getpid() != owner:  # a forked child
        return
    if multiprocessing := sys.modules.get("multiprocessing"):  # it may join them only after this
        for child in multiprocessing.active_children():
            child.join(0 if child.daemon else None)
    entries = read(run)
    if enclosing and entries:
        _append(Path(enclosing), entries)
    say(summarise(entries) + (f"\nlog: {run / _LOG}" if entries else ""))
    with contextlib.suppress(OSError):
        run.rmdir()  # only if it is empty
    if any(entry["outcome"] == "differs" for entry in entries):
        _exit_with_failure()


def _exit_with_failure() -> None:
    """Python ignores what an exit handler raises. C's handlers run once Python's all have."""
    if sys.platform == "win32":
        sys.stdout.flush()
        os._exit(1)
    import ctypes

    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(1), None)

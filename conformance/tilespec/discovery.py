"""Finding case files and the spec. Light to import: pytest asks about every YAML file it meets."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

SUFFIXES = (".yaml", ".yml")
_NAMES_A_MODULE = re.compile(rb"""\b(kernel|call)["']? *:\s*["']?[\w./]+(::? *|\.)[a-zA-Z_]""")


def shipped_spec() -> Path:
    """The spec inside the installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / "spec" if (package / "spec").is_dir() else package.parents[1] / "spec"


@functools.cache
def spec_root(folder: Path) -> Path | None:
    """The copy of the spec that holds this folder, if any does."""
    if folder.name == "spec" and (folder / "memory-model" / "README.md").is_file():
        return folder
    return None if folder.parent == folder else spec_root(folder.parent)


def stable_name(path: Path, root: Path) -> str:
    """A case file's name in results: the same on every machine."""
    base = spec_root(path.parent) or root
    name = (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()
    return os.fsencode(name).decode(errors="replace")  # whatever the locale


def is_case_file(path: Path) -> bool:
    """Whether a file is meant for us, judged leniently so that a broken case is reported."""
    if path.suffix.lower() not in SUFFIXES:
        return False
    if spec_root(path.parent):
        return True
    try:
        with path.open("rb") as file:
            head = file.read(1_000_000).replace(b"\0", b"")  # UTF-16 has ASCII between zeros
    except OSError:
        return False
    keys = set(re.findall(rb"""(?:^|[\s{,\xbf\xfe\xff])["']?(\w+)["']? *:""", head))
    names_a_kernel = re.search(rb"@(triton\.)?jit|\.py *::? *\w", head)
    others = keys & {b"title", b"outputs", b"error", b"expect", b"constexpr", b"covers"}
    if names_a_kernel and len(others) >= (1 if b"kernel" in keys else 3):
        return True
    return bool(_NAMES_A_MODULE.search(head)) and len(others) >= 2


def case_files(path: Path) -> Iterator[Path]:
    """A file itself, or the case files under a folder, outside hidden folders and environments."""
    if not path.is_dir():
        yield path
    for folder, subfolders, names in os.walk(path):
        here = Path(folder)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and not (here / name / "pyvenv.cfg").exists()
        )
        yield from (here / name for name in sorted(names) if is_case_file(here / name))

"""In a workspace this is `mini/__init__.py`. The reference stands in for each step left blank."""

import os
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from sys import meta_path

HERE = Path(__file__).resolve().parent
REFERENCE = HERE.parent / ".reference"


def source_of(name: str) -> Path:
    """While a step is being checked, its own file is always used, and no later one is."""
    own, step = HERE / name, int(name[4:6])
    checked = int(os.environ.get("MINI_STEP", 99))
    if step == checked:
        return own
    is_written = own.exists() and b'NotImplementedError("exercise' not in own.read_bytes()
    return own if is_written and step < checked else REFERENCE / name


class _Finder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.startswith("mini.step"):
            return spec_from_file_location(name, source_of(f"{name.removeprefix('mini.')}.py"))
        return None


meta_path.insert(0, _Finder())

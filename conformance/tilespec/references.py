"""What a case names outside itself: `file.py:function`, `module:function` and `file.npz:array`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tilespec.errors import suggest
from tilespec.expressions import compile_expression, evaluate, seeded_rng
from tilespec.importing import find_module, import_file, import_named

_FUNCTION = re.compile(
    r"(?P<source>[^\n]+?\.py|[\w.]+)\s*::?\s*(?P<name>\w+(\.\w+)*)\s*(?P<arguments>\(.*)?", re.S
)
_ARRAYS = re.compile(r"""(?P<file>[^\n"']+?\.np[yz])(\s*::?\s*(?P<name>\S+))?""", re.IGNORECASE)


@dataclass(frozen=True)
class Reference:
    source: str  # a file or a module
    name: str
    arguments: str = ""  # as in "(x, dim=1)[0]". Without it, arguments bind by name

    def __str__(self) -> str:
        return f"{self.source}:{self.name}"

    @property
    def is_file(self) -> bool:
        return self.source.endswith(".py")

    def file(self, folder: Path) -> Path:
        """Raises ValueError if there is none."""
        if not self.is_file:
            return find_module(self.source, folder.resolve())
        return existing_file(folder / self.source).resolve()

    def load(self, folder: Path, implementation: str = "tinytriton") -> Any:
        if self.is_file:
            return attribute(import_file(self.file(folder), implementation), self.name, self.source)
        try:
            module = import_named(self.source, folder.resolve(), implementation)
        except ModuleNotFoundError:
            self.file(folder)  # says more, if it is this module that is missing
            raise
        return attribute(module, self.name, self.source)

    def apply(
        self, function: Callable[..., Any], names: Mapping[str, Any], seed: tuple[str, ...] = ()
    ) -> Any:
        """Call the function with the arguments as written, or else with those that it names."""
        if self.arguments:
            return evaluate(f"_function{self.arguments}", {**names, "_function": function}, seed)
        names = {"rng": seeded_rng(*seed), "device": "cpu", **names}
        positional, keywords = [], {}
        for name, parameter in self.parameters(function).items():
            if name in names and parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(names[name])
            elif name in names:
                keywords[name] = names[name]
            elif parameter.default is parameter.empty:
                raise ValueError(
                    f"`{self.name}` takes `{name}`, which the case does not define. Define it, or "
                    f"write out the arguments, as in {self}(x, y){suggest(name, names)}"
                )
        return function(*positional, **keywords)

    def parameters(self, function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
        try:
            declared = inspect.signature(function).parameters
        except ValueError:
            declared = inspect.signature(lambda *unknown: None).parameters
        named = {
            n: p for n, p in declared.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        }
        if declared and not named:
            message = f"`{self.name}` does not name its parameters, so write out the arguments"
            raise ValueError(f"{message}, as in {self}(x, y)")
        return named


def parse_reference(text: Any) -> Reference | None:
    """None for anything else, such as an expression."""
    match = _FUNCTION.fullmatch(text.strip()) if isinstance(text, str) and ":" in text else None
    if match is None or names_arrays(text):
        return None
    try:
        compile_expression(text)  # `lambda: x`
    except SyntaxError:
        arguments = re.sub(r"^\(\s*\)$", "", match["arguments"] or "")
        return Reference(match["source"].replace("\\", "/"), match["name"], arguments)
    return None


def attribute(module: Any, dotted: str, source: str) -> Any:
    for name in dotted.split("."):
        if not hasattr(module, name):
            tail = suggest(name, [each for each in dir(module) if callable(getattr(module, each))])
            raise ValueError(f"{source} defines no `{dotted}`{tail}")
        module = getattr(module, name)
    return module


def existing_file(file: Path) -> Path:
    if not file.is_file():
        near = [other.name for other in file.parent.glob(f"*{file.suffix}")]
        raise ValueError(f"cannot read {file}: there is no such file{suggest(file.name, near)}")
    return file


def names_arrays(text: Any) -> bool:
    return isinstance(text, str) and _ARRAYS.fullmatch(text.strip()) is not None


def read_arrays(text: str, folder: Path, default: str | None) -> Any:
    """The array that `text` names, or else the one called `default`, or with None all of them."""
    match = _ARRAYS.fullmatch(text.strip())
    assert match is not None
    file = existing_file(folder / match["file"].replace("\\", "/"))
    try:
        stored = np.load(file, allow_pickle=False)
    except Exception:
        raise ValueError(f"{file} is not a file of arrays, as numpy.savez writes") from None
    if isinstance(stored, np.ndarray):
        return stored
    with stored:
        name = match["name"] or default
        if name is not None and name not in stored:
            tail = suggest(name, stored) or f"; it has {', '.join(stored) or 'none'}"
            raise ValueError(f"{match['file']} has no array `{name}`{tail}")
        return {n: _entry(stored, n) for n in stored} if name is None else _entry(stored, name)


def _entry(stored: Any, name: str) -> Any:
    array = stored[name]
    return array.item() if array.ndim == 0 and array.dtype.kind != "V" else array

"""Runs the script, as `python -m` of this module, and leaves a draft of each distinct launch."""

from __future__ import annotations

import ast
import hashlib
import os
import pickle
import re
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tinytriton
from tilespec.kernels import layers, parse_file
from tilespec.recording.drafts import Draft, Function, UnrecordableError
from tilespec.recording.extraction import Extract, literal
from tilespec.recording.memory import group_views, read_memory

DRAFT, LEFT_OUT = ".draft", ".left-out"
_OPTIONS = ("num_warps", "num_stages", "maxnreg", "enable_fp_fusion")
# By the narrowest arithmetic in the kernel. A dot may round its operands to 10 bits.
_ROUNDING = {r"\b(bf16|f8e\d)\b": 2e-2, r"\bf16\b|\btf32\b": 4e-3, r"\bf32\b": 1e-4, "": 1e-10}


class Recorder:
    """Its state is the folder, which the processes that the script forks share."""

    def __init__(self, folder: Path, limit: int, per_kernel: int) -> None:
        self._folder, self._limit, self._per_kernel = folder, limit, per_kernel

    def __call__(self, event: Any) -> None:
        if not hasattr(event, "grid") or _is_capturing_a_graph():
            return
        function, at = event.kernel.function, event.location
        origin = f"{Path(at.file).name}:{at.line}" if at else "the script"
        draft = Draft(function.__name__, "", origin)
        try:
            described = _Description(event, draft)
            groups = group_views(described.arrays)
            traits = [*described.traits, [views for views, *_ in groups], draft.grid, draft.launch]
        except UnrecordableError as error:
            draft.problem, traits = str(error), [str(error)]
        draft.digest = _digest([function.fn.__module__, function.__name__, traits])
        kernel = _digest(function.cache_key)
        path = self._folder / f"{kernel}-{draft.digest}{DRAFT}"
        if path.exists():
            return
        if len(list(self._folder.glob(f"{kernel}-*{DRAFT}"))) >= self._per_kernel:
            path.with_suffix(LEFT_OUT).touch()
            return
        if not draft.problem:
            try:
                draft.memory = read_memory(groups, self._limit // 2)  # the rest is for results
                described.add_source()
            except UnrecordableError as error:
                draft.problem = str(error)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(draft))
        partial.replace(path)


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:6]


def _is_capturing_a_graph() -> bool:
    """Then nothing runs, and reading the GPU's memory would spoil the graph."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return bool(cuda and cuda.is_initialized() and cuda.is_current_stream_capturing())


class _Description:
    """Fills in a draft's arguments, as a case spells them."""

    def __init__(self, event: Any, draft: Draft) -> None:
        self._kernel, self._draft = event.kernel, draft
        self._values: Iterator[Any] = iter(event.arguments.values())
        self._functions: list[tuple[dict[str, Any], str, Any]] = []
        self.arrays: dict[str, Any] = {}
        self.traits: list[Any] = []  # what tells launches apart. Floats, such as a rate, do not
        declared = {each.name: each.is_constexpr for each in self._kernel.function.params}
        for name, argument in self._kernel.arguments.items():
            section = draft.constexpr if declared[name] else draft.params
            if hasattr(getattr(argument, "value", None), "src"):
                self._functions.append((section, name, argument.value))
                self.traits.append(argument.value.__name__)
            elif hasattr(argument, "items") or hasattr(argument, "block_shape"):
                draft.composites[name] = self._spell(name, argument)
            elif (text := self._spell(name, argument)) != name:
                section[name] = _plain(text)
        options = {name: getattr(self._kernel.options, name) for name in _OPTIONS}
        draft.launch = {n: v for n, v in options.items() if v is not None and n not in declared}
        draft.grid = list(event.grid)
        while len(draft.grid) > 1 and draft.grid[-1] == 1:
            draft.grid.pop()

    def _spell(self, name: str, argument: Any) -> str:
        if hasattr(argument, "items"):
            if argument.named:
                raise UnrecordableError(f"`{name}` is a named tuple")
            items = [self._spell(f"{name}_{i}", each) for i, each in enumerate(argument.items)]
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        if hasattr(argument, "block_shape"):
            base = self._spell(f"{name}_base", argument.base)
            shape, strides = ([next(self._values) for _ in argument.shape] for _ in range(2))
            value = f"{[*argument.block_shape]}, {shape}, {strides}, {argument.padding!r}"
            value += ", True" * argument.rounds_to_tf32
            self.traits.append(value)
            return f"descriptor({base}, {value})"
        is_constant = hasattr(argument, "value")
        value = argument.value if is_constant else next(self._values)
        if hasattr(value, "address"):
            self.arrays[name] = value
            return name
        self.traits.append(literal(value) if is_constant or type(value) is not float else "float")
        return literal(value)

    def add_source(self) -> None:
        draft, extract = self._draft, Extract()

        def located(function: Any) -> Function:
            try:
                copied_as = extract.add(function)
            except UnrecordableError as error:
                copied_as, draft.why_no_copy = "", str(error)
            return _locate(function, copied_as)

        for section, name, function in self._functions:
            section[name] = located(function)
        draft.kernel, draft.copy = located(self._kernel.function), extract.text
        listing = self._kernel.asm["source"]
        draft.rounding = next(v for pattern, v in _ROUNDING.items() if re.search(pattern, listing))


def _plain(text: str) -> Any:
    """A number as a number, and other constants as expressions."""
    return ast.literal_eval(text) if re.fullmatch(r"True|False|[-+.\de]+", text) else text


def _locate(function: Any, copied_as: str) -> Function:
    scope, name = function.fn.__globals__, function.__name__
    file, module = Path(scope.get("__file__") or ""), getattr(scope.get("__spec__"), "name", "")
    is_script, why = scope.get("__name__") == "__main__", ""
    if file.suffix != ".py" or not (module or is_script):
        why = "its module was not made by `import`"
    elif layers(scope.get(name))[-1] is not function:
        why = f"`{name}` is not defined at the top of its module"
    elif is_script and not _has_main_guard(file):
        why = "the script has no `if __name__ == '__main__':`, so importing it would run it"
    return Function(copied_as, name, module, str(file.resolve()), why)


def _has_main_guard(file: Path) -> bool:
    tests = (node.test for node in parse_file(file).body if isinstance(node, ast.If))
    return any("'__main__'" in ast.unparse(test) for test in tests)


def main() -> None:
    _, folder, limit, per_kernel, first, *rest = sys.argv
    tinytriton.redirect_imports()
    with tinytriton.observe(Recorder(Path(folder), int(limit), int(per_kernel))):
        if first == "-m":
            sys.argv = rest
            runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
        else:
            sys.argv, sys.path[0] = [first, *rest], os.path.dirname(os.path.realpath(first))
            runpy.run_path(os.path.abspath(first), run_name="__main__")


if __name__ == "__main__":
    main()

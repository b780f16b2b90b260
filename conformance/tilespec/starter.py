"""`tilespec new`: a starting case, guessed from a kernel's signature and how it uses it."""

from __future__ import annotations

import ast
import json
import os
import re
from dataclasses import replace
from pathlib import Path

import yaml

from tilespec.errors import SetupError
from tilespec.importing import without_prefixes
from tilespec.kernels import (
    KernelSource,
    find_named_kernel,
    jit_functions,
    load_kernel,
    meant,
    parse_file,
)
from tilespec.references import parse_reference
from tilespec.roles import Roles
from tilespec.tuning import Tuning

_POINTER_NAME = re.compile(r"ptr|pointer", re.IGNORECASE)
_FLAG_NAME = re.compile(r"(is|has|use|with|even|store|save|return|need|needs)_", re.IGNORECASE)
_INDEX_NAME = re.compile(
    r"(^|_)(ids?|idx|index|indices|offsets|(seq)?lens|lengths|labels?|targets?|positions)($|_)",
    re.IGNORECASE,
)
_NUMBERS = {"eps": "1e-5", "scale|alpha|beta": "1.0", "stride": "1", "warps": "4", "stages": "2"}


def starting_case(text: str, folder: Path) -> str:
    """The text of a case that is to be saved in `folder`."""
    reference = parse_reference(text)
    if reference is None:
        forms = "FILE.py:NAME or MODULE:NAME, such as kernels.py:softmax"
        raise SetupError(f"expected {forms}, not `{text}`{meant(text)}")
    try:
        source = find_named_kernel(reference, Path.cwd())
        roles, supplied = Roles(_definition(source)), Tuning(source).supplied
    except ValueError as error:
        raise SetupError(str(error)) from None
    except Exception as error:
        cause = without_prefixes(f"{type(error).__name__}: {error}")
        raise SetupError(f"cannot import {reference.source}: {cause}") from None
    constexpr, scalars, inputs, outputs = [], [], [], []
    for parameter in source.parameters:
        key = parameter.name
        if not parameter.required or key in supplied:
            continue
        if parameter.is_constexpr:
            constexpr.append(f"{key}: {_guess(key, roles, '128')}")
        elif key in roles.read | roles.written or _POINTER_NAME.search(key):
            holds_indices = key in roles.indices or _INDEX_NAME.search(key)
            if key in roles.read or key not in roles.written:
                inputs.append(f"{key}: {_INDICES if holds_indices else _FLOATS}")
            if key in roles.written:
                outputs += [f"{key}:", *(_INDEX_OUTPUT if holds_indices else _OUTPUT)]
        else:
            scalars.append(f"{key}: {_guess(key, roles, '100')}")
    where = reference.source
    if reference.is_file:
        where = Path(os.path.relpath(where, folder)).as_posix()
    header = {
        "title": f"{source.name} computes the right values",
        "kernel": f"{where}:{source.name}",
    }
    return "".join(
        [
            "# Sizes and types are guesses. Correct them, then write `expect` in NumPy.\n",
            yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=1000),
            _section("params:  # a list, such as [1, 127, 1000], is swept", scalars),
            _section("constexpr:", constexpr),
            "grid: [1]  # such as [cdiv(n, BLOCK)]\n",
            _section("inputs:  # random, unless a `value` is given", inputs),
            _section("outputs:", outputs or ["NAME_OF_THE_OUTPUT:", *_OUTPUT]),
        ]
    )


_FLOATS = "{shape: [100], dtype: float32}"
_INDICES = "{value: np.arange(100), dtype: int32}  # indices: keep them in range"
_INDEX_OUTPUT = ["  expect: WRITE_THE_EXPECTED_VALUE_HERE", "  dtype: int32"]
_OUTPUT = [
    _INDEX_OUTPUT[0],
    "  dtype: float32",
    "  tolerance: {rtol: 1e-5, atol: 1e-6}  # without it, the match is exact",
]


def _section(head: str, lines: list[str]) -> str:
    return "".join([f"{head}\n", *(f"  {line}\n" for line in lines)]) if lines else ""


def _guess(name: str, roles: Roles, size: str) -> str:
    if roles.is_flag(name) or _FLAG_NAME.match(name):
        return "false"
    if roles.is_dtype(name):
        return "float32"
    if (word := roles.word_for(name)) is not None:
        return word if word.isidentifier() else json.dumps(repr(word))
    return next((n for named, n in _NUMBERS.items() if re.search(named, name.lower())), size)


def _definition(source: KernelSource) -> ast.FunctionDef:
    if function := jit_functions(parse_file(Path(source.file))).get(source.name):
        return function
    code = load_kernel(replace(source, is_bare=True)).fn.__code__
    return jit_functions(parse_file(Path(code.co_filename)))[code.co_name]

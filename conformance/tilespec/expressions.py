"""The Python expressions of a case, and the names that they start with."""

from __future__ import annotations

import functools
import hashlib
import math
import re
from collections.abc import Mapping
from types import CodeType, SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np

from tilespec.descriptors import descriptor
from tilespec.dtypes import DTYPES, Array, DType, cast
from tilespec.samples import all_values, edge_values

_BARE_WORD = re.compile(r"(\.?[^\W\d]\w*)?")  # with the dot, a cache modifier such as .cg
_CONSTANTS = {"None": None, "True": True, "False": False, "inf": math.inf, "nan": math.nan}


def cdiv(a: Any, b: Any) -> Any:
    return -(-a // b)


def next_power_of_2(n: int) -> int:
    return 1 << max(int(n) - 1, 0).bit_length()


def f64(x: Any) -> Any:
    return x.double() if hasattr(x, "double") else np.asarray(x).astype(np.float64)


def strides(x: Array) -> tuple[int, ...]:
    return tuple(stride // x.itemsize for stride in x.strides)


def strided(memory: Array, shape: Any, strides: Any, offset: int = 0, dtype: Any = None) -> Array:
    """A view of a contiguous array. Strides and offset count the view's own elements."""
    element = np.dtype(memory.dtype if dtype is None else dtype)
    steps = [stride * element.itemsize for stride in strides]
    return np.ndarray(shape, element, memory, offset * element.itemsize, steps)


BUILT_IN: dict[str, Any] = {
    **DTYPES,
    **_CONSTANTS,
    **{function.__name__: function for function in (cdiv, next_power_of_2, f64, strides, cast)},
    "all_values": all_values,
    "descriptor": descriptor,
    "edge_values": edge_values,
    "strided": strided,
    "np": np,
    "math": math,
    "ml_dtypes": ml_dtypes,
    "finfo": lambda dtype: ml_dtypes.finfo(np.dtype(dtype)),
    "iinfo": lambda dtype: np.iinfo(np.dtype(dtype).name),
    "tl": SimpleNamespace(**DTYPES),
}


def seeded_rng(*seed: str) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(seed).encode()).digest()[:16]))


@functools.lru_cache(maxsize=4096)
def compile_expression(text: str) -> tuple[CodeType, bool]:
    """The code of an expression, which may span lines, and whether it draws random numbers."""
    return compile(f"({text}\n)", "<expression>", "eval"), "rng" in text


def evaluate(value: Any, names: Mapping[str, Any], seed: tuple[str, ...]) -> Any:
    """Text is an expression, a list is evaluated item by item, and the rest stands for itself."""
    if isinstance(value, list):
        return [evaluate(item, names, (*seed, str(i))) for i, item in enumerate(value)]
    if not isinstance(value, str):
        return value
    if value in names:
        return names[value]
    code, is_random = compile_expression(value)
    scope = {**BUILT_IN, **({"rng": seeded_rng(*seed)} if is_random else {}), **names}
    with np.errstate(all="ignore"):
        return eval(code, scope)


def evaluate_setting(value: Any, names: Mapping[str, Any], seed: tuple[str, ...]) -> Any:
    """A value of `params`, `constexpr` or `launch`, where an unknown bare word is a string."""
    if isinstance(value, list):
        return tuple(evaluate_setting(item, names, seed) for item in value)
    if isinstance(value, str) and _BARE_WORD.fullmatch(value):
        return names[value] if value in names else DTYPES.get(value, _CONSTANTS.get(value, value))
    result = evaluate(value, names, seed)
    if isinstance(result, np.dtype | type):
        return DTYPES.get(np.dtype(result).name, result)
    return result.item() if isinstance(result, np.generic) else result


def show(value: Any) -> str:
    """A value as it appears in an item's id: the same however the file spelled it."""
    if isinstance(value, tuple | list):
        return f"({','.join(map(show, value))})"
    if isinstance(value, np.ndarray):
        return show(value.tolist())
    if callable(value) and not isinstance(value, DType):
        return str(getattr(value, "__name__", type(value).__name__))
    return str(value)

"""The element types by all their names, and the language's cast rules in plain NumPy."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class DType:
    """A NumPy dtype that can also be called, so `dtype.itemsize` and `dtype(3)` both work."""

    def __init__(self, scalar_type: Any, language_name: str) -> None:
        self.dtype: np.dtype[Any] = np.dtype(scalar_type)  # NumPy looks for this attribute
        self.language_name = language_name

    def __call__(self, value: Any) -> Any:
        return self.dtype.type(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.dtype, name)

    def __eq__(self, other: object) -> bool:
        return other is not None and bool(self.dtype == other)

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        return self.dtype.name


def _by_every_name() -> dict[str, DType]:
    rows: list[tuple[Any, ...]] = [
        (np.bool_, "int1", "i1", "bool_"),
        *[(f"int{bits}", f"int{bits}", f"i{bits}") for bits in (8, 16, 32, 64)],
        *[(f"uint{bits}", f"uint{bits}", f"u{bits}") for bits in (8, 16, 32, 64)],
        *[(f"float{bits}", f"float{bits}", f"fp{bits}") for bits in (16, 32, 64)],
        (ml_dtypes.bfloat16, "bfloat16", "bf16"),
        (ml_dtypes.float8_e4m3fn, "float8e4nv", "fp8e4nv"),
        (ml_dtypes.float8_e5m2, "float8e5", "fp8e5"),
    ]
    table = {}
    for scalar_type, *names in rows:
        dtype = DType(scalar_type, names[0])
        table.update(dict.fromkeys([dtype.name, *names], dtype))
    return table


DTYPES = _by_every_name()


def as_dtype(value: Any) -> np.dtype[Any]:
    """The NumPy dtype that `value` stands for, which must be one that the language has."""
    if isinstance(value, str) and value in DTYPES:
        return DTYPES[value].dtype
    if isinstance(value, DType | np.dtype | type) and np.dtype(value).name in DTYPES:
        return np.dtype(value)
    if isinstance(value, np.dtype) and value.name.startswith("void"):
        raise ValueError(
            "NumPy's files do not say which of bfloat16 and fp8 they hold: give `dtype`"
        )
    raise ValueError(f"`{value}` is not a dtype of the language")


def is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name


def bits(array: Array) -> Array:
    """The same memory as unsigned integers."""
    return array.view(f"u{array.itemsize}")


def cast(value: Any, dtype: Any) -> Array:
    """Convert as the language does: integers wrap, floats round once, fp8 saturates."""
    array, target = np.asarray(value), as_dtype(dtype)
    if array.dtype == target:
        return array
    if array.dtype == f"V{target.itemsize}":  # how NumPy's files hold bfloat16 and fp8
        return array.view(target)
    if array.dtype.kind in "USc":
        raise ValueError(f"`{value}` is not a real number")
    with np.errstate(all="ignore"):
        if target.kind == "b":
            return np.asarray(array != 0)
        if not is_float(target):
            if not isinstance(value, np.ndarray) or array.dtype == object:
                # NumPy would take a list with 2**63 and -1 through float64.
                wrap = np.frompyfunc(lambda number: int(number) % 2**64, 1, 1)
                array = np.asarray(wrap(np.asarray(value, dtype=object)), dtype=np.uint64)
            return array.astype(target)
        if target.name in ("float16", "float32", "float64"):
            return array.astype(target)
        single = _round_to_odd_float32(array)
        if target.itemsize == 1:
            largest = float(ml_dtypes.finfo(target).max)
            single = np.asarray(np.clip(single, -largest, largest))
        return single.astype(target)


def _round_to_odd_float32(array: Array) -> Array:
    """ml_dtypes narrows by way of float32; a sticky last bit keeps that from rounding twice."""
    single = array.astype(np.float32)
    if array.itemsize < 4 or array.dtype == np.float32:
        return single
    exact = array if is_float(array.dtype) else array.astype(np.longdouble)
    inexact = (single != exact) & ~np.isnan(single)
    truncated = bits(single) - (np.abs(single) > np.abs(exact))
    return np.asarray(truncated | inexact, dtype=np.uint32).view(np.float32)

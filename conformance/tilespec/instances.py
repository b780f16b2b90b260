"""One combination of a case made concrete: its inputs, its grid and what it must compute."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tilespec.cases import Case, Combination
from tilespec.dtypes import DTYPES, Array, as_dtype, cast, is_float
from tilespec.errors import suggest
from tilespec.expressions import evaluate, seeded_rng, show
from tilespec.kernels import kernel_argument
from tilespec.schema import ArrayInput, Output, Tolerance


@dataclass(frozen=True)
class Allowance:
    """A tolerance with its expressions evaluated. Each term may be an array."""

    ulp: Any = 0
    rtol: Any = 0
    atol: Any = 0


@dataclass(frozen=True)
class Expectation:
    """What one output must hold. `expect` is None where `check` judges it."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    expect: Array | None
    mask: Array
    allowance: Allowance | None


class Instance:
    """Everything is computed on first use, and nothing here is ever written to by a kernel."""

    def __init__(self, case: Case, combination: Combination) -> None:
        self.case, self.combination = case, combination
        params = sorted(f"{name}={show(value)}" for name, value in combination.params.items())
        self._seed = (case.title, *params)

    def reconfigured(self, combination: Combination) -> Instance:
        """The same inputs under other constexpr and launch settings."""
        other = Instance(self.case, combination)
        other.inputs = self.inputs
        return other

    @property
    def names(self) -> dict[str, Any]:
        return self.combination.names | self.inputs

    def evaluate(self, expression: Any, *keys: str, names: Mapping[str, Any] | None = None) -> Any:
        """An expression that stands at `keys` in the file, by default over `self.names`."""
        names = self.names if names is None else names
        with self.case.blaming(names, *keys):
            return evaluate(expression, names, (*self._seed, *keys))

    @cached_property
    def inputs(self) -> dict[str, Any]:
        names = self.combination.names
        for name, written in self.case.spec.inputs.items():
            with self.case.blaming(names, "inputs", name):
                if isinstance(written, ArrayInput):
                    value = self._array(name, written, names)
                else:
                    value = self.evaluate(written, "inputs", name, names=names)
                names[name] = np.asarray(value) if isinstance(value, list) else value
                if isinstance(names[name], np.ndarray) and self._is_argument(name):
                    as_dtype(names[name].dtype)
        return {name: names[name] for name in self.case.spec.inputs}

    @cached_property
    def grid(self) -> tuple[Any, ...]:
        axes = self.evaluate(self.case.spec.grid, "grid")
        if len(axes) == 1 and isinstance(axes[0], tuple | list):
            axes = axes[0]
        return tuple(map(kernel_argument, axes))

    @cached_property
    def expectations(self) -> dict[str, Expectation]:
        names, found = self.names, {}
        for name, output in self.case.spec.outputs.items():
            with self.case.blaming(names, "outputs", name):
                found[name] = self._expectation(name, output, names)
            if found[name].expect is not None:
                names.setdefault(name, found[name].expect)
        return found

    def output_layout(self, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """An output's shape and dtype, without computing `expect` if the case states both."""
        shape, dtype = self._stated_layout(name, self.names)
        if shape is None or dtype is None:
            return self.expectations[name].shape, self.expectations[name].dtype
        return shape, dtype

    def allowance(
        self, tolerance: Tolerance, *keys: str, names: Mapping[str, Any] | None = None
    ) -> Allowance:
        terms = {key: self.evaluate(term, *keys, key, names=names) for key, term in tolerance}
        return Allowance(**{key: np.asarray(term, np.float64) for key, term in terms.items()})

    def arguments(
        self, arrays: Mapping[str, Any], implementation: str = "tinytriton"
    ) -> dict[str, Any]:
        """Keyword arguments for the launch. `arrays` gives the outputs and may replace inputs."""
        spec, names = self.case.spec, {**self.names, **arrays}
        bound = {name: value for name, value in names.items() if self._is_argument(name)}
        bound |= self.combination.launch
        if any(output.tolerance is None for output in spec.outputs.values()):
            bound.setdefault("enable_fp_fusion", False)
        return {name: kernel_argument(value, implementation) for name, value in bound.items()}

    def _is_argument(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.case.kernel.parameters)

    def _shape_and_dtype(
        self, written: ArrayInput | Output, names: Mapping[str, Any], *keys: str
    ) -> tuple[tuple[int, ...] | None, np.dtype[Any] | None]:
        shape = dtype = None
        if written.shape is not None:
            sizes = self.evaluate(written.shape, *keys, "shape", names=names)
            shape = tuple(map(operator.index, np.ravel(np.array(sizes, dtype=object))))
        if written.dtype is not None:
            word = str(written.dtype).removeprefix("torch.")
            if word.isidentifier() and word not in names and word not in DTYPES:
                message = f"`{word}` is not a dtype{suggest(word, [*DTYPES, *names])}"
                raise self.case.mistake(message, *keys, "dtype")
            dtype = as_dtype(self.evaluate(word, *keys, "dtype", names=names))
        return shape, dtype

    def _array(self, name: str, written: ArrayInput, names: Mapping[str, Any]) -> Array:
        shape, dtype = self._shape_and_dtype(written, names, "inputs", name)
        if written.value is None:
            assert shape is not None
            dtype = np.dtype(np.float32) if dtype is None else dtype
            return _random(seeded_rng(*self._seed, name), shape, dtype)
        value = self.evaluate(written.value, "inputs", name, "value", names=names)
        array = np.asarray(value) if dtype is None else cast(value, dtype)
        return array if shape in (None, array.shape) else np.broadcast_to(array, shape).copy()

    def _stated_layout(
        self, name: str, names: Mapping[str, Any]
    ) -> tuple[tuple[int, ...] | None, np.dtype[Any] | None]:
        with self.case.blaming(names, "outputs", name):
            output = self.case.spec.outputs[name]
            shape, dtype = self._shape_and_dtype(output, names, "outputs", name)
            if name not in self.inputs:
                return shape, dtype
            array = self.inputs[name]
            if not isinstance(array, np.ndarray):
                raise ValueError("only an array can be updated in place")
            if shape not in (None, array.shape) or (dtype is not None and dtype != array.dtype):
                raise ValueError("an update in place keeps the input's shape and dtype")
            return array.shape, array.dtype

    def _expectation(self, name: str, output: Output, names: Mapping[str, Any]) -> Expectation:
        keys = ("outputs", name)
        shape, dtype = self._stated_layout(name, names)
        expect = allowance = None
        if output.expect is not None:
            value = self.evaluate(output.expect, *keys, "expect", names=names)
            dtype = as_dtype(np.asarray(value).dtype) if dtype is None else dtype
            shape = np.shape(value) if shape is None else shape
            expect = _broadcast(cast(value, dtype), shape, "expect")
        elif shape is None or dtype is None:
            raise ValueError("an output with `check` needs a `shape` and a `dtype`")
        mask = True
        if output.mask is not None:
            mask = self.evaluate(output.mask, *keys, "mask", names=names)
        if output.tolerance is not None:
            allowance = self.allowance(output.tolerance, *keys, "tolerance", names=names)
            for key, term in vars(allowance).items():
                _broadcast(term, shape, key)
        live = _broadcast(np.asarray(mask, dtype=bool), shape, "mask")
        return Expectation(shape, dtype, expect, live, allowance)


def _broadcast(array: Array, shape: tuple[int, ...], key: str) -> Array:
    try:
        return array if array.shape == shape else np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"`{key}` has shape {array.shape}, but the output has {shape}") from None


def _random(rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    if is_float(dtype):
        drawn: Any = np.float64 if dtype == np.float64 else np.float32
        return np.asarray(rng.standard_normal(shape, dtype=drawn)).astype(dtype, copy=False)
    low, high = {"i": (-8, 8), "u": (0, 8), "b": (0, 1)}[dtype.kind]
    return np.asarray(rng.integers(low, high, shape, np.int8, endpoint=True)).astype(dtype)

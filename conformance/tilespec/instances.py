"""One combination of a case made concrete: its inputs, its grid and what it must compute."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from tilespec.cases import Case, Combination
from tilespec.dtypes import DTYPES, Array, as_dtype, cast, is_float
from tilespec.errors import suggest
from tilespec.expressions import evaluate, seeded_rng, show
from tilespec.kernels import KernelSource, kernel_argument
from tilespec.references import names_arrays, parse_reference, read_arrays
from tilespec.schema import INPUT_SOURCE, ArrayInput, Output, Tolerance
from tilespec.tensors import on_arrays
from tilespec.tuning import Tuning, run_hook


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
        self.seed = (case.title, *params)

    def reconfigured(self, combination: Combination) -> Instance:
        """The same inputs under other constexpr and launch settings."""
        other = Instance(self.case, combination)
        other.inputs = self.inputs
        return other

    @property
    def names(self) -> dict[str, Any]:
        return self._derived | self.combination.names | self.inputs

    @property
    def kernel(self) -> KernelSource:
        """What to launch with `arguments`: the jit function, less the decorators applied here."""
        return replace(self.case.kernel, is_bare=True) if self._tuning else self.case.kernel

    @property
    def pre_hook(self) -> Callable[[Mapping[str, Any]], None] | None:
        """The config's own, to call with the arguments before each launch."""
        hook = self.combination.config.pre_hook
        return partial(run_hook, hook) if hook else None

    def is_pruned(self, arguments: Mapping[str, Any]) -> bool:
        """Whether the autotuner would never try this config on these arguments."""
        own = self.combination.constexpr | self.combination.launch | self.combination.params
        config = self.combination.config
        is_forced = any(name in own for name in config.constants)
        return not is_forced and self._tuning.prunes(config, arguments)

    @cached_property
    def _tuning(self) -> Tuning:
        return self.case.tuning

    @cached_property
    def _derived(self) -> dict[str, Any]:
        """The values of the kernel's heuristics."""
        if not self._tuning.heuristics:
            return {}
        _ = self.inputs
        before = copy.copy(self)
        before._derived = {}
        given: dict[str, Callable[[], Any]] = {
            name: partial(lambda name: np.zeros(*before.output_layout(name)), name)
            for name in self.case.spec.outputs
        }
        given |= {n: partial(lambda v: v, v) for n, v in before.arguments({}).items()}
        with self.case.blaming({}, "kernel"):
            return self._tuning.derive(given)

    def evaluate(self, expression: Any, *keys: str, names: Mapping[str, Any] | None = None) -> Any:
        """An expression that stands at `keys` in the file, by default over `self.names`."""
        names = self.names if names is None else names
        if isinstance(expression, list) and any(map(parse_reference, expression)):
            return [self.evaluate(each, *keys, names=names) for each in expression]
        folder, seed = self.case.path.parent, (*self.seed, *keys)
        with self.case.blaming(names, *keys):
            if reference := parse_reference(expression):
                return reference.apply(on_arrays(reference.load(folder), seed), names, seed)
            if names_arrays(expression):
                whose = keys[1] if len(keys) > 1 else INPUT_SOURCE
                return read_arrays(expression, folder, None if whose == INPUT_SOURCE else whose)
            return evaluate(expression, names, seed)

    @cached_property
    def inputs(self) -> dict[str, Any]:
        settings = self.combination.names
        found: dict[str, Any] = {}
        for name, written in self.case.spec.inputs.items():
            names = settings | found
            with self.case.blaming(names, "inputs", name):
                if name == INPUT_SOURCE:
                    found |= self._several_inputs(written, names)
                elif isinstance(written, ArrayInput):
                    found[name] = self._array(name, written, names)
                else:
                    value = self.evaluate(written, "inputs", name, names=names)
                    found[name] = np.asarray(value) if isinstance(value, list) else value
        for name, value in found.items():
            if isinstance(value, np.ndarray) and self._is_argument(name):
                with self.case.blaming({}, "inputs", name):
                    as_dtype(value.dtype)
        if INPUT_SOURCE in self.case.spec.inputs:
            self.case.check_bound([*settings, *found, *self.case.spec.outputs])
        return found

    def _several_inputs(self, written: Any, names: Mapping[str, Any]) -> dict[str, Any]:
        """What `from` gives. A name that the case has defined already keeps its value."""
        if not (parse_reference(written) or names_arrays(written)):
            raise ValueError("expected `file.npz`, `file.py:function` or `module:function`")
        given = self.evaluate(written, "inputs", INPUT_SOURCE, names=names)
        if not isinstance(given, Mapping):
            raise ValueError(f"expected arrays by name, as in a dict, not a {type(given).__name__}")
        return {name: value for name, value in given.items() if name not in names}

    @cached_property
    def grid(self) -> tuple[Any, ...]:
        axes = self.evaluate(self.case.spec.grid, "grid")
        if len(axes) == 1 and isinstance(axes[0], tuple | list):
            axes = axes[0]
        return tuple(map(kernel_argument, axes))

    @cached_property
    def expectations(self) -> dict[str, Expectation]:
        names, found = self.names, {}
        shared: dict[str, Any] = {}
        for name, output in self.case.spec.outputs.items():
            with self.case.blaming(names, "outputs", name):
                if output.expect is not None and name not in shared:
                    value = self.evaluate(output.expect, "outputs", name, "expect", names=names)
                    shared |= self.share(value, name)
                found[name] = self._expectation(name, output, names, shared.get(name))
            if found[name].expect is not None:
                names.setdefault(name, found[name].expect)
        return found

    def share(self, value: Any, name: str) -> dict[str, Any]:
        """Deal the value of an output's `expect` among the outputs that have the same one."""
        spec = self.case.spec
        expect = spec.outputs[name].expect
        if names_arrays(expect) or not (parse_reference(expect) or expect == spec.expect):
            return {name: value}
        sharing = [other for other, output in spec.outputs.items() if output.expect == expect]
        if len(sharing) > 1 and not isinstance(value, tuple | list | Mapping):
            raise ValueError(f"`expect` gives one value for the outputs {', '.join(sharing)}")
        return by_output(value, sharing, "expect")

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
        config = self.combination.config.values
        bound = config | bound | self.combination.launch | self._derived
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
            return _random(seeded_rng(*self.seed, name), shape, dtype)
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

    def _expectation(
        self, name: str, output: Output, names: Mapping[str, Any], value: Any
    ) -> Expectation:
        keys = ("outputs", name)
        shape, dtype = self._stated_layout(name, names)
        expect = allowance = None
        if output.expect is not None:
            if value is None:
                raise ValueError("`expect` gives None; does its function return its result?")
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


def by_output(value: Any, outputs: list[str], giver: str) -> dict[str, Any]:
    """A function's result, as one value for each output: by name, or else in order."""
    if hasattr(value, "_asdict") and {*outputs} <= {*value._fields}:
        value = value._asdict()
    if isinstance(value, Mapping):
        if missing := [name for name in outputs if name not in value]:
            raise ValueError(f"`{giver}` gives no `{missing[0]}`, but {', '.join(map(str, value))}")
        return {name: value[name] for name in outputs}
    is_several = isinstance(value, tuple) or (isinstance(value, list) and len(outputs) > 1)
    values = [each for each in (value if is_several else [value]) if each is not None]
    if outputs and len(values) != len(outputs):
        raise ValueError(
            f"`{giver}` gives {len(values)} values for the outputs {', '.join(outputs)}"
            + ("; name each, or pick some, as in f(x)[0]" if len(values) > len(outputs) else "")
        )
    return dict(zip(outputs, values, strict=False))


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

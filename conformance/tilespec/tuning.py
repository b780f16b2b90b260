"""What `@autotune` and `@heuristics` add to a launch, worked out here, ahead of any backend.

The backend then launches the bare jit function. So a case can choose the config, its grid can
use the values, and the hooks see whole arrays whatever memory the backend has.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from tilespec.dtypes import DTYPES
from tilespec.expressions import show
from tilespec.kernels import KernelSource, layers, load_kernel
from tilespec.tensors import is_tensor, with_its_library

Converter = Callable[[Any], Any]


@dataclass(frozen=True)
class Config:
    """One config of an autotuner. The default stands for a kernel that has none."""

    values: dict[str, Any] = field(default_factory=dict)  # constants and launch options
    constants: tuple[str, ...] = ()
    pre_hook: Callable[..., Any] | None = None

    def agrees(self, names: Mapping[str, Any]) -> bool:
        return all(
            show(names[key]) == show(self.values[key]) for key in self.values if key in names
        )


class Tuning:
    """The decorators of a kernel. Only a kernel that has some is imported for this."""

    def __init__(self, source: KernelSource | None) -> None:
        wrappers = layers(load_kernel(source))[:-1] if source and source.is_wrapped else []
        self._tuner = next((each for each in wrappers if hasattr(each, "configs")), None)
        self.heuristics: list[tuple[str, Callable[..., Any]]] = [
            pair
            for each in wrappers
            if isinstance(getattr(each, "values", None), Mapping)
            for pair in each.values.items()
        ]
        self.configs = [_config(each) for each in self._tuner.configs] if self._tuner else []

    def __bool__(self) -> bool:
        return bool(self.configs or self.heuristics)

    @property
    def supplied(self) -> set[str]:
        return {*dict(self.heuristics), *(name for each in self.configs for name in each.values)}

    @property
    def varying(self) -> list[str]:
        """The names that tell the configs apart."""
        names = dict.fromkeys(name for config in self.configs for name in config.values)
        return [n for n in names if len({show(c.values.get(n)) for c in self.configs}) > 1]

    def derive(self, arguments: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        """The heuristics' values. An argument is worked out only if one of them reads it."""
        derived: dict[str, Any] = {}
        for name, heuristic in self.heuristics:

            def call(convert: Converter, heuristic: Any = heuristic) -> Any:
                return heuristic(_Arguments(arguments, derived, convert))

            derived[name] = with_its_library(heuristic, call)
        return {name: _as_in_a_case(value) for name, value in derived.items()}

    def prunes(self, config: Config, arguments: Mapping[str, Any]) -> bool:
        """Whether `early_config_prune` drops it, and keeps another."""
        prune = getattr(self._tuner, "early_config_prune", None)
        if prune is None or self._tuner is None:
            return False
        configs = self._tuner.configs
        given = {name: value for name, value in arguments.items() if name not in config.values}

        def call(convert: Converter) -> list[Config]:
            named = convert(given)
            return [_config(each) for each in prune(list(map(copy.copy, configs)), named, **named)]

        try:
            kept = [each for each in with_its_library(prune, call) if each in self.configs]
        except Exception:  # it may ask about a GPU that is not here; then every config is tested
            return False
        return bool(kept) and config not in kept


def run_hook(hook: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
    if any(map(is_tensor, arguments.values())):
        hook(dict(arguments))
    else:
        with_its_library(hook, lambda convert: hook(convert(arguments)))


def _config(config: Any) -> Config:
    values = {name: _as_in_a_case(value) for name, value in config.all_kwargs().items()}
    return Config(values, tuple(config.kwargs), config.pre_hook)


def _as_in_a_case(value: Any) -> Any:
    """`tl.float16` as `float16`, which means the same under every implementation."""
    return DTYPES.get(str(value), value) if type(value).__name__ == "dtype" else value


class _Arguments(Mapping[str, Any]):
    def __init__(
        self, given: Mapping[str, Callable[[], Any]], derived: dict[str, Any], convert: Converter
    ) -> None:
        self._given, self._derived, self._convert = given, derived, convert

    def __getitem__(self, name: str) -> Any:
        return self._derived[name] if name in self._derived else self._convert(self._given[name]())

    def __iter__(self) -> Iterator[str]:
        return iter({**self._given, **self._derived})

    def __len__(self) -> int:
        return len({*self._given, *self._derived})

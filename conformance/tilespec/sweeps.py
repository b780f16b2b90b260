"""Expanding a case's sweeps, and its autotuner's configs, into combinations."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tilespec.errors import suggest
from tilespec.expressions import evaluate, evaluate_setting, show
from tilespec.kernels import find_function
from tilespec.references import parse_reference
from tilespec.tuning import Config

if TYPE_CHECKING:
    from tilespec.cases import Case

MAX_COMBINATIONS = 100_000
SECTIONS = ("params", "constexpr", "launch")

Sections = Mapping[str, Mapping[str, list[Any]]]


@dataclass(frozen=True)
class Combination:
    """One value for every name of `params`, `constexpr` and `launch`."""

    params: dict[str, Any]
    constexpr: dict[str, Any]
    launch: dict[str, Any]
    label: str  # the swept values, as in "n=127,dtype=float32"
    config: Config = field(default_factory=Config)  # the autotuner's, if the kernel has one

    @property
    def names(self) -> dict[str, Any]:
        return self.config.values | self.params | self.constexpr | self.launch

    @property
    def settings(self) -> str:
        """Equal for combinations that differ only in their config."""
        return _label(self.params | self.constexpr | self.launch)


def expand(
    case: Case, sections: Sections, labelled: tuple[str, ...] = (), is_workload: bool = False
) -> list[Combination]:
    """Those that `where` keeps. Labels show what is swept, and the names in `labelled`."""
    axes = [(section, *axis) for section in SECTIONS for axis in sections[section].items()]
    tuning = case.tuning
    configs = _pinned(case, tuning.configs)
    count = math.prod(len(values) for _, _, values in axes) * max(len(configs), 1)
    if count > MAX_COMBINATIONS:
        message = f"the sweep has {count:,} combinations; the limit is {MAX_COMBINATIONS:,}"
        raise case.mistake(message, *max(axes, key=lambda axis: len(axis[2]))[:2])
    rows: list[dict[str, Any]] = [{}]
    for section, name, values in axes:
        with case.blaming(rows[0], section, name):
            rows = [
                {**row, name: _setting(case, value, row, (case.title, name))}
                for row in rows
                for value in values
            ]
    # What the case itself passes to the launch takes the place of a config's value.
    passed = {*sections["launch"], *(each.name for each in case.kernel.parameters)} & {*rows[0]}
    chooses = labelled or passed & tuning.supplied
    if is_workload and chooses and all({*each.constants} <= passed for each in configs):
        # A benchmark that makes the autotuner's choices itself takes none of its options.
        configs = [replace(each, values=_only(each.values, passed)) for each in configs]
    swept = [name for _, name, values in axes if len(values) > 1 or name in labelled]
    found, varying = [], [name for name in tuning.varying if name not in passed]
    for row in rows:
        agreeing = [config for config in configs if config.agrees(_only(row, passed))]
        for config in agreeing or configs or [Config()]:
            with case.blaming(config.values | row, "where"):
                if not evaluate(case.spec.where, config.values | row, (case.title, "where")):
                    continue
            label = _label(_only(row, swept) | _only(config.values, varying))
            own = {key: _only(row, sections[key]) for key in SECTIONS}
            found.append(Combination(**own, label=label, config=config))
    return found


def _setting(case: Case, value: Any, names: Mapping[str, Any], seed: tuple[str, ...]) -> Any:
    if reference := parse_reference(value):  # a jit function, passed as a constant
        return find_function(reference, case.path.parent)
    return evaluate_setting(value, names, seed)


def _pinned(case: Case, configs: list[Config]) -> list[Config]:
    """Those that the key `config` selects."""
    if case.spec.config and not configs:
        raise case.mistake(f"config: `{case.kernel.name}` has no @triton.autotune", "config")
    known = {name for config in configs for name in config.values}
    chosen = []
    for pins in case.spec.config:
        if unknown := sorted(pins.keys() - known):
            message = f"config: no config sets `{unknown[0]}`{suggest(unknown[0], known, 0)}"
            raise case.mistake(message, "config")
        for values in itertools.product(*pins.values()):
            with case.blaming({}, "config"):
                pin = {k: _setting(case, v, {}, ()) for k, v in zip(pins, values, strict=True)}
            matches = [c for c in configs if c.agrees(pin) and pin.keys() <= c.values.keys()]
            if not matches:
                offered = "; ".join(dict.fromkeys(_label(_only(c.values, pin)) for c in configs))
                message = f"config: no config has {_label(pin)}; there are {offered}"
                raise case.mistake(message, "config")
            chosen += matches
    return chosen or configs


def _only(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _label(values: Mapping[str, Any]) -> str:
    return ",".join(f"{name}={show(value)}" for name, value in values.items())

"""Loading cases, and expanding their sweeps into combinations."""

from __future__ import annotations

import ast
import itertools
import math
import re
import textwrap
import traceback
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tilespec.errors import CaseError, suggest
from tilespec.expressions import BUILT_IN, evaluate, evaluate_setting, show
from tilespec.importing import without_prefixes
from tilespec.kernels import KernelSource, find_function, find_kernel, meant
from tilespec.reading import Document, read_documents
from tilespec.references import Reference, parse_reference
from tilespec.schema import INPUT_SOURCE, CaseSpec, UnknownKeyError
from tilespec.tuning import Config, Tuning

MAX_COMBINATIONS = 100_000
LAUNCH_OPTIONS = (
    "num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion", "debug",
    "launch_pdl", "launch_cooperative_grid", "sanitize_overflow",
)  # fmt: skip
SECTIONS = ("params", "constexpr", "launch")
_SANITIZER_KINDS = (None, "race", "value")
_ABOUT_DECORATORS = ("launch.autotune", "launch.heuristics")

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


@dataclass(frozen=True)
class Case:
    path: Path
    spec: CaseSpec
    kernel: KernelSource
    document: Document
    call: Reference | None = None  # then `kernel` is this host function

    @property
    def title(self) -> str:
        return tidy_title(self.spec.title)

    @property
    def requires(self) -> frozenset[str]:
        needs, error = {*self.spec.requires}, self.spec.error
        could_be_the_sanitizers = error and error.phase == "run" and error.kind in _SANITIZER_KINDS
        if self.spec.checks and could_be_the_sanitizers:
            needs.add("sanitizer")
        if self.call:
            needs.add("host-functions")
        return frozenset(needs)

    @property
    def tuning(self) -> Tuning:
        """Empty where the case is about the decorators, which are then left to do their work."""
        about_them = self.spec.error or any(each in _ABOUT_DECORATORS for each in self.spec.covers)
        with self.blaming({}, "kernel"):
            return Tuning(None if about_them and not self.spec.config else self.kernel)

    def check_bound(self, defined: Iterable[str]) -> None:
        """Raise CaseError unless each of the kernel's arguments has a value."""
        defined, parameters = {*defined}, {each.name: each for each in self.kernel.parameters}
        unbound = [
            name for name, each in parameters.items() if each.required and name not in defined
        ]
        if unbound and self.kernel.is_wrapped:
            with self.blaming({}, "kernel"):
                supplied = Tuning(self.kernel).supplied
            if not self.tuning:  # some other decorator may supply constants too
                supplied |= {name for name in unbound if parameters[name].is_constexpr}
            unbound = [name for name in unbound if name not in supplied]
        if unbound and not (self.spec.error and self.spec.error.phase == "launch"):
            tail = suggest(unbound[0], sorted(defined - parameters.keys()), 0.3)
            message = f"the kernel's argument `{unbound[0]}` is unbound"
            raise self.mistake(f"{message}: no section of the case defines it{tail}", "kernel")

    def mistake(self, message: str, *keys: str | int) -> CaseError:
        return CaseError(self.path, self.document.line(*keys), message)

    @contextmanager
    def blaming(self, names: Mapping[str, Any], *keys: str) -> Iterator[None]:
        """Report whatever an expression raises as a mistake on the line of `keys`."""
        try:
            yield
        except CaseError:
            raise
        except Exception as error:
            cause = without_prefixes(f"{type(error).__name__}: {error}")
            if isinstance(error, NameError) and error.name:
                cause = f"{error}{suggest(error.name, [*BUILT_IN, *names])}"
            elif isinstance(error, SyntaxError) and error.filename == "<expression>":
                cause = f"not a Python expression: {error.msg}"
            cause += _place_in_users_code(error)
            raise self.mistake(f"{'.'.join(keys)}: {cause}", *keys) from None

    def combinations(self) -> list[Combination]:
        """What conformance runs: the case's own sweeps, less what `where` leaves out."""
        sections = {section: getattr(self.spec, section) for section in SECTIONS}
        return self._some(self._expand(sections))

    def workload_combinations(self, workload: str) -> list[Combination]:
        """One for each benchmark configuration. A sweep that nothing sets takes its first value."""
        assert self.spec.benchmark is not None
        chosen = self.spec.benchmark.workloads[workload]
        found = []
        for config in chosen.configs or self.spec.benchmark.configs or [{}]:
            sections = {
                section: {name: values[:1] for name, values in getattr(self.spec, section).items()}
                for section in SECTIONS
            }
            for name, value in chosen.params.items():
                sections[self._section_of(name, "params")][name] = [value]
            for name, values in config.items():
                sections[self._section_of(name, "constexpr")][name] = values
            found += self._expand(sections, labelled=tuple(config), is_workload=True)
        return self._some(found)

    def _section_of(self, name: str, default: str) -> str:
        declared = (section for section in SECTIONS if name in getattr(self.spec, section))
        return next(declared, "launch" if name in LAUNCH_OPTIONS else default)

    def _some(self, combinations: list[Combination]) -> list[Combination]:
        if not combinations:
            raise self.mistake("`where` leaves out every combination", "where")
        return list({combination.label: combination for combination in combinations}.values())

    def _expand(
        self, sections: Sections, labelled: tuple[str, ...] = (), is_workload: bool = False
    ) -> list[Combination]:
        axes = [(section, *axis) for section in SECTIONS for axis in sections[section].items()]
        tuning = self.tuning
        configs = self._pinned(tuning.configs)
        count = math.prod(len(values) for _, _, values in axes) * max(len(configs), 1)
        if count > MAX_COMBINATIONS:
            message = f"the sweep has {count:,} combinations; the limit is {MAX_COMBINATIONS:,}"
            raise self.mistake(message, *max(axes, key=lambda axis: len(axis[2]))[:2])
        rows: list[dict[str, Any]] = [{}]
        for section, name, values in axes:
            with self.blaming(rows[0], section, name):
                seed = (self.title, name)
                rows = [
                    {**row, name: self._setting(value, row, seed)}
                    for row in rows
                    for value in values
                ]
        passed = {*sections["launch"], *(each.name for each in self.kernel.parameters)}
        passed &= rows[0].keys()
        chooses = labelled or passed & tuning.supplied
        if is_workload and chooses and all({*each.constants} <= passed for each in configs):
            # A benchmark that makes the autotuner's choices itself takes none of its options.
            configs = [replace(each, values=_only(each.values, passed)) for each in configs]
        swept = [name for _, name, values in axes if len(values) > 1 or name in labelled]
        found, varying = [], [name for name in tuning.varying if name not in passed]
        for row in rows:
            agreeing = [config for config in configs if config.agrees(_only(row, passed))]
            for config in agreeing or configs or [Config()]:
                names = config.values | row
                with self.blaming(names, "where"):
                    if not evaluate(self.spec.where, names, (self.title, "where")):
                        continue
                shown = _only(row, swept) | _only(config.values, varying)
                found.append(
                    Combination(
                        **{key: _only(row, sections[key]) for key in SECTIONS},
                        label=_label(shown),
                        config=config,
                    )
                )
        return found

    def _setting(self, value: Any, names: Mapping[str, Any], seed: tuple[str, ...]) -> Any:
        if reference := parse_reference(value):  # a jit function, passed as a constant
            return find_function(reference, self.path.parent)
        return evaluate_setting(value, names, seed)

    def _pinned(self, configs: list[Config]) -> list[Config]:
        """Those that the key `config` selects."""
        if self.spec.config and not configs:
            raise self.mistake(f"config: `{self.kernel.name}` has no @triton.autotune", "config")
        known = {name for config in configs for name in config.values}
        chosen = []
        for pins in self.spec.config:
            if unknown := sorted(pins.keys() - known):
                message = f"config: no config sets `{unknown[0]}`{suggest(unknown[0], known, 0)}"
                raise self.mistake(message, "config")
            for values in itertools.product(*pins.values()):
                with self.blaming({}, "config"):
                    pin = {k: self._setting(v, {}, ()) for k, v in zip(pins, values, strict=True)}
                matches = [c for c in configs if c.agrees(pin) and pin.keys() <= c.values.keys()]
                if not matches:
                    offered = "; ".join(
                        dict.fromkeys(_label(_only(c.values, pin)) for c in configs)
                    )
                    message = f"config: no config has {_label(pin)}; there are {offered}"
                    raise self.mistake(message, "config")
                chosen += matches
        return chosen or configs


def _only(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _label(values: Mapping[str, Any]) -> str:
    return ",".join(f"{name}={show(value)}" for name, value in values.items())


def _place_in_users_code(error: Exception) -> str:
    """A tail that says where a function or a module of the user's raised it, if one did."""
    frames = [
        f" (at {frame.f_code.co_filename}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (name := frame.f_globals.get("__name__", "")) != without_prefixes(name)
    ]
    return "".join(frames[-1:])


def tidy_title(title: str) -> str:
    """One spelling for titles that look alike, as ids and random inputs come from the title."""
    return unicodedata.normalize("NFC", " ".join(title.split()))


def load_cases(path: str | Path) -> list[Case]:
    """The cases of a YAML file, validated. Raises CaseError at the first mistake."""
    path = Path(path)
    cases: dict[str, Case] = {}
    for document in read_documents(path):
        case = load_case(path, document)
        if case.title in cases:
            first = cases[case.title].document.line("title")
            raise case.mistake(f"the title is repeated from line {first}", "title")
        cases[case.title] = case
    if not cases:
        raise CaseError(path, 1, "the file holds no case")
    return list(cases.values())


def load_case(path: Path, document: Document) -> Case:
    try:
        spec = CaseSpec.model_validate(document.value)
    except ValidationError as error:
        raise explain_invalid(path, document, error) from None
    key, call = "call" if spec.call else "kernel", None
    line = document.line("kernel")
    try:
        if spec.call:
            kernel, call = _find_host_function(spec.call, spec.kernel, path, line)
        else:
            kernel = find_kernel(spec.kernel, path, line)
    except SyntaxError as error:
        raise CaseError(path, line + (error.lineno or 1) - 1, f"kernel: {error.msg}") from None
    except ValueError as error:
        raise CaseError(path, document.line(key), f"{key}: {error}") from None
    case = Case(path, spec, kernel, document, call)
    _check_keys(case)
    _check_names(case)
    return case


def _find_host_function(
    call: str, kernel: str, path: Path, line: int
) -> tuple[KernelSource, Reference]:
    reference = parse_reference(call)
    if reference and not kernel:
        return find_function(reference, path.parent), reference
    if reference or parse_reference(kernel):
        raise ValueError("a case names a `kernel` or a function to `call`, not both")
    reference = parse_reference(f"kernel:{call}")
    if not (reference and kernel):
        raise ValueError(f"expected `file.py:function` or `module:function`{meant(call)}")
    source = KernelSource(f"{path}#{line}", reference.name, (), textwrap.dedent(kernel), line)
    ast.parse(source.text or "")
    return source, reference


def _check_keys(case: Case) -> None:
    spec = case.spec
    if spec.outputs and spec.error:
        raise case.mistake("a case has `outputs` or `error`, not both", "error")
    for key in ("grid", "launch", "config") if spec.call else ():
        if key in spec.model_fields_set:
            raise case.mistake(f"`{key}` is for a kernel: a host function chooses its own", key)
    if spec.gradients and not (spec.call and spec.outputs):
        raise case.mistake(
            "`gradients` needs a host function to `call`, and `outputs`", "gradients"
        )


def explain_invalid(path: Path, document: Document, invalid: ValidationError) -> CaseError:
    error = invalid.errors()[0]
    keys = [key for key in error["loc"] if not re.fullmatch(r"<\w+>|\[key\]", str(key))]
    where = ".".join(key for key in keys if isinstance(key, str))
    cause = error.get("ctx", {}).get("error")
    message = str(cause or error["msg"].replace("Input should be", "expected"))
    if isinstance(cause, UnknownKeyError):
        keys.append(cause.key)
    elif error["type"] == "missing":
        message = "this key is required"
    elif error["type"] == "string_pattern_mismatch":
        message = "a name must be a Python identifier"
    elif error["type"] == "too_short":
        message = "expected at least one value"
    elif error["type"] == "literal_error":
        valid = re.findall(r"'([^']+)'", error["msg"])
        message += f", not `{error['input']}`{suggest(str(error['input']), valid)}"
    return CaseError(path, document.line(*keys), f"{where}: {message}" if where else message)


def _check_names(case: Case) -> None:
    spec = case.spec
    defined: dict[str, str] = {}
    for section in (*SECTIONS, "inputs", "outputs"):
        for name in getattr(spec, section):
            if name in defined and (defined[name], section) != ("inputs", "outputs"):
                raise case.mistake(f"`{name}` is already defined in {defined[name]}", section, name)
            defined[name] = section
    if spec.error and spec.error.phase == "launch":
        return  # a bad launch is what the case is about
    if len(spec.grid) > 3:
        raise case.mistake("a grid has one to three axes", "grid")
    parameters = [parameter.name for parameter in case.kernel.parameters]
    for name in spec.launch:
        if name not in (*LAUNCH_OPTIONS, *parameters):
            message = f"launch: unknown option `{name}`{suggest(name, LAUNCH_OPTIONS, 0)}"
            raise case.mistake(message, "launch", name)
    if INPUT_SOURCE not in spec.inputs:  # or else the names are known only once it has run
        case.check_bound(defined)

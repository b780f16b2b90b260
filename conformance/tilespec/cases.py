"""Loading cases, and expanding their sweeps into combinations."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tilespec.errors import CaseError, suggest
from tilespec.expressions import BUILT_IN, evaluate, evaluate_setting, show
from tilespec.kernels import KernelSource, find_kernel
from tilespec.reading import Document, read_documents
from tilespec.schema import CaseSpec, UnknownKeyError

MAX_COMBINATIONS = 100_000
LAUNCH_OPTIONS = (
    "num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion", "debug",
    "launch_pdl", "launch_cooperative_grid", "sanitize_overflow",
)  # fmt: skip
SECTIONS = ("params", "constexpr", "launch")

Sections = Mapping[str, Mapping[str, list[Any]]]


@dataclass(frozen=True)
class Combination:
    """One value for every name of `params`, `constexpr` and `launch`."""

    params: dict[str, Any]
    constexpr: dict[str, Any]
    launch: dict[str, Any]
    label: str  # the swept values, as in "n=127,dtype=float32"

    @property
    def names(self) -> dict[str, Any]:
        return self.params | self.constexpr | self.launch


@dataclass(frozen=True)
class Case:
    path: Path
    spec: CaseSpec
    kernel: KernelSource
    document: Document

    @property
    def title(self) -> str:
        return tidy_title(self.spec.title)

    @property
    def requires(self) -> frozenset[str]:
        return frozenset([*self.spec.requires, *(["sanitizer"] if self.spec.checks else [])])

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
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, NameError) and error.name:
                cause = f"{error}{suggest(error.name, [*BUILT_IN, *names])}"
            elif isinstance(error, SyntaxError):
                cause = f"not a Python expression: {error.msg}"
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
            found += self._expand(sections, labelled=tuple(config))
        return self._some(found)

    def _section_of(self, name: str, default: str) -> str:
        declared = (section for section in SECTIONS if name in getattr(self.spec, section))
        return next(declared, "launch" if name in LAUNCH_OPTIONS else default)

    def _some(self, combinations: list[Combination]) -> list[Combination]:
        if not combinations:
            raise self.mistake("`where` leaves out every combination", "where")
        return list({combination.label: combination for combination in combinations}.values())

    def _expand(self, sections: Sections, labelled: tuple[str, ...] = ()) -> list[Combination]:
        axes = [(section, *axis) for section in SECTIONS for axis in sections[section].items()]
        count = math.prod(len(values) for _, _, values in axes)
        if count > MAX_COMBINATIONS:
            message = f"the sweep has {count:,} combinations; the limit is {MAX_COMBINATIONS:,}"
            raise self.mistake(message, *max(axes, key=lambda axis: len(axis[2]))[:2])
        rows: list[dict[str, Any]] = [{}]
        for section, name, values in axes:
            with self.blaming(rows[0], section, name):
                seed = (self.title, name)
                rows = [
                    {**row, name: evaluate_setting(value, row, seed)}
                    for row in rows
                    for value in values
                ]
        with self.blaming(rows[0], "where"):
            rows = [row for row in rows if evaluate(self.spec.where, row, (self.title, "where"))]
        swept = [name for _, name, values in axes if len(values) > 1 or name in labelled]
        return [
            Combination(
                **{key: {name: row[name] for name in sections[key]} for key in SECTIONS},
                label=",".join(f"{name}={show(row[name])}" for name in swept),
            )
            for row in rows
        ]


def tidy_title(title: str) -> str:
    """One spelling for titles that look alike, as ids and random inputs come from the title."""
    return unicodedata.normalize("NFC", " ".join(title.split()))


def load_cases(path: str | Path) -> list[Case]:
    """The cases of a YAML file, validated. Raises CaseError at the first mistake."""
    path = Path(path)
    cases: dict[str, Case] = {}
    for document in read_documents(path):
        case = _load_case(path, document)
        if case.title in cases:
            first = cases[case.title].document.line("title")
            raise case.mistake(f"the title is repeated from line {first}", "title")
        cases[case.title] = case
    if not cases:
        raise CaseError(path, 1, "the file holds no case")
    return list(cases.values())


def _load_case(path: Path, document: Document) -> Case:
    try:
        spec = CaseSpec.model_validate(document.value)
    except ValidationError as error:
        raise explain_invalid(path, document, error) from None
    line = document.line("kernel")
    try:
        kernel = find_kernel(spec.kernel, path, line)
    except SyntaxError as error:
        raise CaseError(path, line + (error.lineno or 1) - 1, f"kernel: {error.msg}") from None
    except ValueError as error:
        raise CaseError(path, line, f"kernel: {error}") from None
    case = Case(path, spec, kernel, document)
    _check_names(case)
    return case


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
    if spec.outputs and spec.error:
        raise case.mistake("a case has `outputs` or `error`, not both", "error")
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
    for parameter in case.kernel.parameters:
        if parameter.required and parameter.name not in defined:
            unused = [name for name in defined if name not in parameters]
            tail = suggest(parameter.name, unused, 0.3)
            message = f"the kernel's argument `{parameter.name}` is unbound"
            raise case.mistake(f"{message}: no section of the case defines it{tail}", "kernel")

"""A case, and loading and validating those of a file."""

from __future__ import annotations

import ast
import re
import textwrap
import traceback
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tilespec.errors import CaseError, suggest
from tilespec.expressions import BUILT_IN, evaluate
from tilespec.importing import without_prefixes
from tilespec.kernels import KernelSource, find_function, find_kernel, meant
from tilespec.reading import Document, read_documents
from tilespec.references import Reference, parse_reference
from tilespec.schema import INPUT_SOURCE, CaseSpec, UnknownKeyError
from tilespec.sweeps import SECTIONS, expand
from tilespec.sweeps import Combination as Combination
from tilespec.tuning import Tuning

LAUNCH_OPTIONS = (
    "num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion", "debug",
    "launch_pdl", "launch_cooperative_grid", "sanitize_overflow",
)  # fmt: skip
_SANITIZER_KINDS = (None, "race", "value")
_ABOUT_DECORATORS = ("launch.autotune", "launch.heuristics")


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
                tail = self._file_meant(error.name) or suggest(error.name, [*BUILT_IN, *names])
                cause = f"{error}{tail}"
            elif isinstance(error, SyntaxError) and error.filename == "<expression>":
                cause = f"not a Python expression: {error.msg}"
            cause += _place_in_users_code(error)
            shared = keys[0] == "outputs" and keys[2:3] in (("expect",), ("tolerance",))
            if shared and keys[:3] not in self.document.lines and keys[2:3] in self.document.lines:
                keys = keys[2:]  # the output took it from the case
            raise self.mistake(f"{'.'.join(keys)}: {cause}", *keys) from None

    def _file_meant(self, name: str) -> str:
        """A tail for `ref.softmax(x)` and for `data.npz['x']`."""
        for suffix, part in ((".py", "function"), (".npz", "array")):
            if (self.path.parent / f"{name}{suffix}").is_file():
                return f"; for what is in {name}{suffix}, write `{name}{suffix}:{part}`"
        return ""

    def combinations(self, wide: bool = False) -> list[Combination]:
        """The case's own sweeps, less what `where` leaves out. If asked, the wide ones follow."""
        sections = {section: getattr(self.spec, section) for section in SECTIONS}
        ordinary: list[Combination] = []
        rest: list[Combination] = []
        for each in self._some(expand(self, sections)):
            with self.blaming(each.names, "wide"):
                is_wide = evaluate(self.spec.wide, each.names, (self.title, "wide"))
                (rest if is_wide else ordinary).append(each)
        if not ordinary:
            raise self.mistake("`wide` is true of every combination", "wide")
        return ordinary + rest * wide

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
            found += expand(self, sections, labelled=tuple(config), is_workload=True)
        return self._some(found)

    def _section_of(self, name: str, default: str) -> str:
        declared = (section for section in SECTIONS if name in getattr(self.spec, section))
        return next(declared, "launch" if name in LAUNCH_OPTIONS else default)

    def _some(self, combinations: list[Combination]) -> list[Combination]:
        if not combinations:
            raise self.mistake("`where` leaves out every combination", "where")
        return list({combination.label: combination for combination in combinations}.values())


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


def _check_names_of_checks(case: Case) -> None:
    import tinytriton  # not at the top: a mutant's process must import its own copy first

    try:
        with tinytriton.configure(checks=case.spec.checks):
            pass
    except tinytriton.SettingsError as error:
        raise case.mistake(str(error), "checks") from None


def _check_keys(case: Case) -> None:
    spec = case.spec
    if spec.outputs and spec.error:
        raise case.mistake("a case has `outputs` or `error`, not both", "error")
    for key in ("grid", "launch", "config") if spec.call else ():
        if key in spec.model_fields_set:
            raise case.mistake(f"`{key}` is for a kernel: a host function chooses its own", key)
    if spec.checks:
        _check_names_of_checks(case)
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
        message += "; write `name: value`, with the space" * bool({*":="} & {*str(keys[-1])})
    elif error["type"] == "string_type" and where in ("kernel", "call"):
        message = "expected `file.py:name` or `module:name`, with no space after the colon"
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

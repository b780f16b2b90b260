"""`tilespec check`: mistakes in cases, and gaps between the spec's clauses, cases and names."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tilespec.backends import load_backend
from tilespec.cases import Case, load_cases
from tilespec.clauses import Clause, read_clauses
from tilespec.discovery import case_files, spec_root
from tilespec.errors import CaseError, suggest
from tilespec.host_calls import HostCall
from tilespec.instances import Instance

_PUBLIC_MODULE = "tinytriton.language"


@dataclass
class Findings:
    mistakes: list[CaseError] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    combinations: int = 0
    clauses: int = 0


def check(paths: Sequence[Path], every_combination: bool = False) -> Findings:
    findings = Findings()
    paths = [path.resolve() for path in paths]
    for file in dict.fromkeys(file for path in paths for file in case_files(path)):
        try:
            cases = load_cases(file)
        except CaseError as error:
            findings.mistakes.append(error)
            continue
        findings.cases += cases
        for case in cases:
            try:
                findings.combinations += _evaluate(case, every_combination)
            except CaseError as error:
                findings.mistakes.append(error)
    for root in {spec_root(case.path.parent) for case in findings.cases}:
        if root is not None:
            clauses = read_clauses(root)
            asked = [c for c in clauses if any(c.path.is_relative_to(path) for path in paths)]
            findings.clauses += len(asked)
            findings.mistakes += _citations(root, clauses, findings.cases)
            findings.mistakes += _uncovered(root, asked, findings.cases)
            if any(root.is_relative_to(path) for path in paths):
                findings.mistakes += _unspecified_names(root, clauses)
    return findings


def _evaluate(case: Case, every_combination: bool) -> int:
    combinations = case.combinations()
    for combination in combinations if every_combination else combinations[:1]:
        instance = Instance(case, combination)
        _ = instance.inputs, instance.grid, instance.expectations
        if case.call:
            HostCall(instance).expectations()
    for workload in case.spec.benchmark.workloads if case.spec.benchmark else ():
        case.workload_combinations(workload)
    if case.requires and not any(case.requires <= offered for offered in _offers()):
        needs = ", ".join(sorted(case.requires))
        raise case.mistake(f"no backend can run a case that needs all of: {needs}", "requires")
    return len(combinations)


def _offers() -> Iterator[frozenset[str]]:
    for name in ("interpreter", "simulator", "cuda"):
        yield load_backend(name).capabilities() | {"libdevice"}  # which can be installed


def _citations(root: Path, clauses: list[Clause], cases: list[Case]) -> Iterator[CaseError]:
    known: dict[str, Clause] = {}
    for clause in clauses:
        if (first := known.setdefault(clause.id, clause)) is not clause:
            message = f"the clause `{clause.id}` is repeated from {first.path}:{first.line}"
            yield CaseError(clause.path, clause.line, message)
    for case in cases:
        if case.path.is_relative_to(root):
            if not case.spec.covers:
                yield case.mistake("a case of the spec needs `covers`", "title")
            for cited in case.spec.covers:
                if cited not in known:
                    message = f"there is no clause `{cited}`{suggest(cited, known)}"
                    yield case.mistake(message, "covers")


def _uncovered(root: Path, clauses: list[Clause], checked: list[Case]) -> Iterator[CaseError]:
    covered = {cited for case in checked for cited in case.spec.covers}
    if any(clause.id not in covered for clause in clauses):  # perhaps by another topic's case
        for file in {*case_files(root)} - {case.path for case in checked}:
            try:
                covered.update(cited for case in load_cases(file) for cited in case.spec.covers)
            except CaseError:
                continue
    for clause in clauses:
        if clause.id not in covered:
            yield CaseError(clause.path, clause.line, f"the clause `{clause.id}` has no case")


def _unspecified_names(root: Path, clauses: list[Clause]) -> Iterator[CaseError]:
    """A clause specifies the names that it has in backticks."""
    quoted = " ".join(span for clause in clauses for span in re.findall(r"`[^`]+`", clause.text))
    public = set(importlib.import_module(_PUBLIC_MODULE).__all__)
    if missing := sorted(public - set(re.findall(r"\w+", quoted))):
        names = ", ".join(f"tl.{name}" for name in missing)
        yield CaseError(root / "README.md", 1, f"public names that no clause mentions: {names}")

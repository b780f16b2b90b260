"""A backend's known failures, each with its reason."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version
from pydantic import Field, ValidationError, field_validator

from tilespec.cases import Combination, explain_invalid
from tilespec.errors import CaseError
from tilespec.expressions import evaluate
from tilespec.reading import Document, read_documents
from tilespec.schema import Expression, Keys


class _Entry(Keys):
    file: str
    title: str
    reason: str = Field(min_length=1)
    where: Expression = True
    """The combinations that fail, as an expression over the case's swept names."""
    sometimes: bool = False
    """The result depends on timing or on leftover memory, so a pass is no surprise."""
    versions: str = ""
    """The implementation's releases that fail, such as `>=3.7,<3.9`. By default all."""

    @field_validator("versions", mode="before")
    @classmethod
    def _is_specifier(cls, text: object) -> object:
        try:
            SpecifierSet(str(text))
        except ValueError:
            raise ValueError(f"`{text}` is no range of versions: write one like '<3.9'") from None
        return text


@dataclass(frozen=True)
class ExpectedFailure:
    path: Path
    line: int
    entry: _Entry

    def is_about(self, version: str | None) -> bool:
        """A build on the way to a release counts as that release."""
        if not self.entry.versions:
            return True
        if version is None:
            raise CaseError(self.path, self.line, "versions: this backend reports no version")
        return Version(version).base_version in SpecifierSet(self.entry.versions)

    def covers(self, combination: Combination) -> bool:
        try:
            return bool(evaluate(self.entry.where, combination.names, ()))
        except Exception as error:
            raise CaseError(self.path, self.line, f"where: {error}") from None

    def stale(self, why: str) -> CaseError:
        return CaseError(self.path, self.line, f"stale expected failure: {why}")


def load_expected_failures(path: Path) -> list[ExpectedFailure]:
    found = []
    for document in read_documents(path):
        if not isinstance(document.value, list):
            raise CaseError(path, document.line(), "expected a list of {file, title, reason}")
        for index, value in enumerate(document.value):
            line = document.line(index)
            try:
                found.append(ExpectedFailure(path, line, _Entry.model_validate(value)))
            except ValidationError as error:
                raise explain_invalid(path, Document(lines={(): line}), error) from None
    return found

"""Classes whose instances may stand in IR as attributes or layouts, and print and parse back."""

from __future__ import annotations

from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

RECORDS: dict[str, Any] = {}


def record(cls: Class) -> Class:
    """Marks an immutable class that is built from its `__match_args__`, as a named tuple is."""
    RECORDS[cls.__name__] = cls
    return cls


def is_record(value: object) -> bool:
    return RECORDS.get(type(value).__name__) is type(value)

"""A launch as the script's process saw it, in plain values that pass to the command's process."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tilespec.dtypes import Array


class UnrecordableError(Exception):
    """A launch that a case cannot describe. The message says why."""


@dataclass(frozen=True)
class View:
    """An array argument. Strides and offset count its elements."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int


@dataclass(frozen=True)
class Memory:
    """The bytes under some views that overlap, or under one."""

    views: list[View]
    size: int  # in bytes
    data: Array  # those bytes, or if `is_drawn` the first of them, to tell their range from
    is_drawn: bool  # too large to store, so the case draws values at random


@dataclass(frozen=True)
class Function:
    """Where a jit function can be found again."""

    copied_as: str  # its name in `Draft.copy`
    name: str = ""
    module: str = ""
    file: str = ""
    why_no_import: str = ""


@dataclass
class Draft:
    name: str
    digest: str  # of all that makes the launch distinct, but for the kernel's source
    origin: str  # the line that launched it
    problem: str = ""  # why it cannot be recorded
    kernel: Function = Function("")
    copy: str = ""  # source that defines the kernel and all that it uses
    why_no_copy: str = ""
    grid: list[int] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)  # as a case spells them, or a Function
    constexpr: dict[str, Any] = field(default_factory=dict)
    launch: dict[str, Any] = field(default_factory=dict)
    composites: dict[str, str] = field(default_factory=dict)  # tuples and descriptors of views
    memory: list[Memory] = field(default_factory=list)
    rounding: float = 0.0  # how far two right results may differ, relatively

"""The kinds of kernel that the fuzzer writes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tilespec.fuzz import compose, generate, shrinking
from tilespec.fuzz.program import Program


class Family(NamedTuple):
    generate: Callable[[int], Program]
    shrink: Callable[[Program, Callable[[Program], bool]], Program]


FAMILIES = {
    "ops": Family(generate.generate, shrinking.shrink),
    "composed": Family(compose.compose, compose.shrink),
}

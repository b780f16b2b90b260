"""Which compiled variant serves a launch, and why a new one was needed."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tinytriton.frontend.function import KernelFunction
from tinytriton.options import Options
from tinytriton.runtime.arguments import IS_ONE, NOTHING, Binding, Facts
from tinytriton.runtime.compiled import CompiledKernel

# Among variants that differ only in their facts, this many know divisors 4 and 8, and this many
# get facts of their own at all.
FINE_VARIANTS, OWN_VARIANTS = 8, 24


class _Family(NamedTuple):
    """All that shapes the code, facts aside."""

    source: str
    signature: tuple[str, ...]
    options: Options


class Variants:
    """The compiled forms of one jit function."""

    def __init__(self, function: KernelFunction) -> None:
        self._function = function
        self._families: dict[_Family, dict[Facts, CompiledKernel]] = {}
        self._latest: tuple[_Family, Facts] | None = None
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[CompiledKernel]:
        with self._lock:
            return iter([each for family in self._families.values() for each in family.values()])

    def clear(self) -> None:
        with self._lock:
            self._families.clear()

    def find(self, binding: Binding, options: Options) -> CompiledKernel:
        """A variant whose assumptions hold. A new one has compiled nothing yet."""
        family = _Family(self._function.cache_key, binding.signature(), options)
        with self._lock:
            variants = self._families.setdefault(family, {})
            facts = choose_facts(tuple(binding.facts), variants)
            if facts not in variants:
                arguments, reason = binding.specialised(facts), self._why(family, facts, binding)
                identity = repr((family.signature, facts))
                variants[facts] = CompiledKernel(
                    self._function, arguments, options, identity, reason
                )
            self._latest = family, facts
            return variants[facts]

    def _why(self, family: _Family, facts: Facts, binding: Binding) -> str:
        """What changed since the launch before."""
        if self._latest is None:
            return "first use"
        before, old_facts = self._latest
        changes = []
        if before.source != family.source:
            changes.append("its source, a callee or a global that it reads changed")
        for name, old, new in zip(binding.types, before.signature, family.signature, strict=True):
            if old != new:
                changes.append(f"`{name}` is {_short(new)}, was {_short(old)}")
        for field in dataclasses.fields(Options):
            old, new = (_spell(getattr(each.options, field.name)) for each in (before, family))
            if old != new:
                changes.append(f"{field.name} is {new}, was {old}")
        if len(facts) == len(old_facts):
            for name, was, now in zip(binding.names, old_facts, facts, strict=True):
                if was != now:
                    changes.append(f"`{name}` is {_describe(now)}, was {_describe(was)}")
        return "; ".join(changes) or "its compiled variants were cleared"


def choose_facts(facts: Facts, existing: Collection[Facts]) -> Facts:
    """The facts to compile for: those of the launch, or fewer once there are many variants."""
    if facts in existing or len(existing) < FINE_VARIANTS:
        return facts
    coarse = tuple(fact if fact in (IS_ONE, 16) else NOTHING for fact in facts)
    usable = [each for each in existing if tuple(map(_common, each, facts)) == each]
    if len(existing) < OWN_VARIANTS:
        usable = [each for each in usable if tuple(map(_common, each, coarse)) == coarse] or [
            coarse
        ]
    if usable:
        return max(usable, key=lambda each: sum(fact or 16 for fact in each))
    # Keep only what has always held. That can shrink at most three times per argument.
    for each in existing:
        facts = tuple(map(_common, each, facts))
    return facts


def _common(a: int, b: int) -> int:
    """The strongest fact that follows from each of two."""
    return a if a == b else max(NOTHING, min(a, b))


def _describe(fact: int) -> str:
    return {IS_ONE: "1", NOTHING: "of no known divisor"}.get(fact, f"a multiple of {fact}")


def _spell(option: object) -> str:
    return str(sorted(option) if isinstance(option, frozenset) else option)


def _short(text: str) -> str:
    text = text.removeprefix("=")
    return text if len(text) <= 60 else f"{text[:57]}..."

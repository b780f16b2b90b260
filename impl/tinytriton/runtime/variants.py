"""Which compiled variant serves a launch, and why a new one was needed."""

from __future__ import annotations

import dataclasses
import threading
from collections import deque
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from tinytriton.frontend.function import KernelFunction
from tinytriton.frontend.keys import key_of
from tinytriton.frontend.reads import Reads
from tinytriton.options import Options
from tinytriton.runtime.arguments import Binding
from tinytriton.runtime.compiled import CompiledKernel
from tinytriton.runtime.specialisation import BEST_DIVISOR, IS_ONE, NOTHING, Facts

# Among variants that differ only in their facts, this many know divisors 4 and 8, and this many
# get facts of their own at all.
FINE_VARIANTS, OWN_VARIANTS = 8, 24
RECENT_TRACES = 32
_READS_CHANGED = "its source, a callee, a global or an object that it reads changed"


class _Family(NamedTuple):
    """Variants that share a budget of facts."""

    signature: tuple[str, ...]
    options: Options


class Variant(NamedTuple):
    """A trace, and the code that it led to."""

    kernel: CompiledKernel
    reads: Reads


class _Traces:
    """What has come of tracing with one family's arguments and one set of facts."""

    def __init__(self) -> None:
        self.kernels: dict[str, CompiledKernel] = {}  # by hash
        self.recent: deque[Variant] = deque(maxlen=RECENT_TRACES)
        self.is_warmed = False  # compiled ahead, with stand-ins for the arrays

    def recall(self, constants: tuple[Any, ...]) -> Variant | None:
        objects: list[Any] = []
        key = key_of(constants, objects)
        alike = (each for each in tuple(self.recent) if each.reads.key == key)
        return next((each for each in alike if each.reads.hold(objects)), None)

    def add(self, kernel: CompiledKernel, reads: Reads) -> Variant:
        """A new trace that gave known code gets the kernel that has it."""
        variant = Variant(self.kernels.setdefault(kernel.hash, kernel), reads)
        if reads.certain:
            self.recent.appendleft(variant)
        return variant


class Variants:
    """The compiled forms of one jit function."""

    def __init__(self, function: KernelFunction) -> None:
        self._function = function
        self._families: dict[_Family, dict[Facts, _Traces]] = {}
        self._latest: tuple[_Family, Facts] | None = None
        self._lock = threading.RLock()

    def __iter__(self) -> Iterator[CompiledKernel]:
        with self._lock:
            traces = [each for family in self._families.values() for each in family.values()]
            return iter([kernel for each in traces for kernel in each.kernels.values()])

    def clear(self) -> None:
        with self._lock:
            self._families.clear()

    def find(self, binding: Binding, options: Options) -> Variant:
        """A variant whose assumptions hold. A new one has been traced, and no more."""
        family = _Family(binding.signature(), options)
        with self._lock:
            known = self._families.setdefault(family, {})
            facts = choose_facts(tuple(binding.facts), known)
            has_data = any(array.owner is not None for array in binding.arrays)
            if has_data and facts not in known:  # who warms up expects no compile later
                warmed = [each for each in known if known[each].is_warmed]
                facts = _strongest(_usable(facts, warmed, _coarse(facts))) or facts
            traces = known.get(facts) or _Traces()
            traces.is_warmed |= bool(binding.arrays) and not has_data
            variant = traces.recall(binding.constants)
            if variant is None:
                reason = _READS_CHANGED if traces.kernels else self._why(family, facts, binding)
                arguments = binding.specialised(facts)
                kernel = CompiledKernel(self._function, arguments, options, reason=reason)
                variant = traces.add(kernel, kernel.trace(binding.constants))
                variant.kernel.arguments = kernel.arguments
            elif variant.reads.takes_objects:  # the debugger traces again, from these
                variant.kernel.arguments = binding.specialised(facts)
            known[facts], self._latest = traces, (family, facts)
            return variant

    def _why(self, family: _Family, facts: Facts, binding: Binding) -> str:
        """What changed since the launch before."""
        if self._latest is None:
            return "first use"
        before, old_facts = self._latest
        changes = []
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
    if len(existing) < OWN_VARIANTS:
        return _strongest(_usable(facts, existing, _coarse(facts))) or _coarse(facts)
    if usable := _strongest(_usable(facts, existing, (NOTHING,) * len(facts))):
        return usable
    # Keep only what has always held. That can shrink at most three times per argument.
    for each in existing:
        facts = tuple(map(_common, each, facts))
    return facts


def _coarse(facts: Facts) -> Facts:
    """Those that Triton would know too."""
    return tuple(fact if fact in (IS_ONE, BEST_DIVISOR) else NOTHING for fact in facts)


def _usable(facts: Facts, existing: Collection[Facts], least: Facts) -> list[Facts]:
    """Those that follow from `facts`, and from which `least` follows."""
    return [each for each in existing if _follows(each, facts) and _follows(least, each)]


def _follows(weaker: Facts, stronger: Facts) -> bool:
    return tuple(map(_common, weaker, stronger)) == weaker


def _strongest(choices: list[Facts]) -> Facts:
    return max(choices, key=lambda each: sum(fact or BEST_DIVISOR for fact in each), default=())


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

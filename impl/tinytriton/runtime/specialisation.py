"""The specialisation rule: what code may assume of an integer or an address that it is passed.

The general launch path calls the functions here. Warm launches have no time for a call, so they
look up the same tables, by the expressions that the `inline_` functions write for the binder.
"""

from __future__ import annotations

from dataclasses import dataclass

from tinytriton.ir.types import I32, I64, U64, Element

# A fact is a divisor, or that an integer equals 1.
Facts = tuple[int, ...]
IS_ONE, NOTHING, BEST_DIVISOR = 0, 1, 16
_WORTH_KNOWING = (BEST_DIVISOR, 8, 4, NOTHING)

# Each table is indexed by these bits of a number.
LOW_BITS = BEST_DIVISOR - 1
DIVISORS = tuple(next(d for d in _WORTH_KNOWING if low % d == 0) for low in range(BEST_DIVISOR))


@dataclass(frozen=True, eq=False)
class IntegerClass:
    """Integers that share their code. Each class is one object, as every launch hashes it."""

    element: Element
    fact: int


def _classes(element: Element) -> tuple[IntegerClass, ...]:
    by_divisor = {divisor: IntegerClass(element, divisor) for divisor in _WORTH_KNOWING}
    return tuple(by_divisor[divisor] for divisor in DIVISORS)


_ONE = IntegerClass(I32, IS_ONE)
_INT32, _INT64, _UINT64 = map(_classes, (I32, I64, U64))


def classify(integer: int) -> IntegerClass:
    if integer == 1:
        return _ONE
    if -(1 << 31) <= integer < 1 << 31:
        return _INT32[integer & LOW_BITS]
    return (_INT64 if integer < 1 << 63 else _UINT64)[integer & LOW_BITS]


def divisor_of(number: int) -> int:
    return DIVISORS[number & LOW_BITS]


INLINE_NAMES = {"classify": classify, "int32": _INT32, "divisors": DIVISORS}


def inline_classify(name: str) -> str:
    return f"$int32[{name} & {LOW_BITS}] if 1 < {name} < {1 << 31} else $classify({name})"


def inline_divisor_of(number: str) -> str:
    return f"$divisors[{number} & {LOW_BITS}]"


def inline_has_divisor(number: str, divisor: int) -> str:
    if divisor == BEST_DIVISOR:
        return f"not {number} & {LOW_BITS}"
    return f"{inline_divisor_of(number)} == {divisor}"

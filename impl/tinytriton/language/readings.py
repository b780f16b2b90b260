"""The rules on which Triton's releases disagree, and the order in which they are tried.

Each changes the type of an expression, so a kernel written for one release may not compile by the
rules of another. A *reading* is a set of them. A kernel gets the first under which it compiles.
"""

import enum


class Rule(enum.Flag):
    RETURNED_CONSTANTS = enum.auto()  # from 3.7: a number that a function returns stays a constant
    WEAK_CONSTANTS = enum.auto()  # from 3.9: `maximum`, `fma` and the like promote as `+` does
    UNPACKED_CONSTANTS = enum.auto()  # ours: `rows, columns = SHAPE` gives constants


TRITON_3_6 = Rule(0)
TRITON_3_7 = Rule.RETURNED_CONSTANTS
TRITON_3_9 = TRITON_3_7 | Rule.WEAK_CONSTANTS

_BY_RELEASE = {"3.6": TRITON_3_6, "3.7": TRITON_3_7, "3.8": TRITON_3_7, "3.9": TRITON_3_9}


def readings(release: str | None) -> list[Rule]:
    """Those to try, in order: of one release, or of each."""
    plain = [_BY_RELEASE[release]] if release else [TRITON_3_6, TRITON_3_7, TRITON_3_9]
    return plain + [each | Rule.UNPACKED_CONSTANTS for each in plain]

"""What `for` and `while` iterate over."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Sequence
from typing import Any

from tinytriton.language.checks import as_flag, as_int, describe
from tinytriton.language.tracing import MAX_UNROLLED_SIZE, current, error


def _bounds(arg1: Any, arg2: Any, step: Any) -> tuple[Any, Any, Any]:
    start, stop = (0, arg1) if arg2 is None else (arg1, arg2)
    return start, stop, 1 if step is None else step


class _Range:
    def __iter__(self) -> Iterator[Any]:
        message = "the ranges of triton.language are looped over only inside a kernel"
        raise error("unsupported", message, "for.range", "use Python's range here")


class static_range(_Range):
    """A range that is unrolled at compile time, so that its variable is a constant."""

    def __init__(self, arg1: Any, arg2: Any = None, step: Any = None) -> None:
        bounds = _bounds(arg1, arg2, step)
        self.start, self.end, self.step = (as_int(b, "a bound of tl.static_range") for b in bounds)


class range(_Range):
    """Python's `range`, with hints that change only speed."""

    def __init__(
        self,
        arg1: Any,
        arg2: Any = None,
        step: Any = None,
        num_stages: Any = None,
        loop_unroll_factor: Any = None,
        disallow_acc_multi_buffer: Any = False,
        flatten: Any = False,
        warp_specialize: Any = False,
        disable_licm: Any = False,
    ) -> None:
        self.start, self.end, self.step = _bounds(arg1, arg2, step)
        self.hints: dict[str, int] = {}
        if num_stages is not None:
            self.hints["num_stages"] = as_int(num_stages, "num_stages")
        if loop_unroll_factor is not None:
            self.hints["unroll"] = as_int(loop_unroll_factor, "loop_unroll_factor")
        for name, flag in (("flatten", flatten), ("disable_licm", disable_licm)):
            if as_flag(flag, name):
                self.hints[name] = True


class condition:
    """The condition of a `while`, with a hint that changes only speed."""

    def __init__(self, arg1: Any, disable_licm: Any = False) -> None:
        self.condition = arg1


def items_of(iterated: Any) -> Sequence[Any]:
    """What a tuple or a range of constants holds, to be gone through at compile time."""
    items = iterated
    if isinstance(iterated, range | static_range):
        bounds = iterated.start, iterated.end, iterated.step
        start, end, step = (as_int(bound, "a bound of this range") for bound in bounds)
        if step == 0:
            raise error("value", "the step of a range must not be 0", "for.step")
        items = builtins.range(start, end, step)[: MAX_UNROLLED_SIZE + 1]
    elif not isinstance(iterated, tuple):
        message = f"expected a tuple or a range, but got {describe(iterated)}"
        raise error("type", message, "tuple.comprehension")
    current().spend(len(items))
    return items  # type: ignore[no-any-return]

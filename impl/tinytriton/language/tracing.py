"""The kernel being built. Every function of the language appends its ops to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tinytriton.errors import CompileTimeAssertionFailure, KernelError, Kind
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Value
from tinytriton.language.readings import TRITON_3_6, Rule
from tinytriton.options import Options

MAX_UNROLLED_SIZE = 100_000  # ops and statements
MAX_NESTING = 64  # runtime loops and branches

StatementHook = Callable[[Builder, dict[str, Any]], None]


class Trace(Builder):
    def __init__(self, block: Block, options: Options, call: Callable[..., Any]) -> None:
        super().__init__(block)
        self.options = options
        self.call = call  # call(function, *arguments) inlines a jit function
        self.size = 0  # ops and statements so far
        self.branchless = False  # inside a function of elements, where `if` becomes `select`
        self.nesting = 0
        self.arguments: set[Value] = set()  # of the function that is being inlined
        self.on_statement: StatementHook | None = None
        self.reading = TRITON_3_6
        self.asked = Rule(0)  # the rules that have made a difference so far

    def follows(self, rule: Rule) -> bool:
        """Ask only where the answer matters: a kernel that then fails is traced again."""
        self.asked |= rule
        return rule in self.reading

    def spend(self, steps: int = 1) -> None:
        self.size += steps
        if self.size > MAX_UNROLLED_SIZE:
            message = f"unrolled and inlined, the kernel passes {MAX_UNROLLED_SIZE} operations"
            hint = "use range and not tl.static_range for a long loop"
            raise error("resource", message, "limits.unrolled", hint)

    @contextmanager
    def nested(self, block: Block) -> Iterator[Block]:
        """Builds a region of the op at the current location."""
        if self.nesting == MAX_NESTING:
            message = f"runtime loops, branches and early exits nest more than {MAX_NESTING} deep"
            raise error("resource", message, "limits.nesting", "choose values with tl.where")
        outer, location = self.block, self.location
        self.block, self.nesting = block, self.nesting + 1
        yield block
        self.block, self.location, self.nesting = outer, location, self.nesting - 1

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Trace] = ContextVar("trace")


def current() -> Trace:
    try:
        return _CURRENT.get()
    except LookupError:
        message = "the functions of triton.language work only inside a kernel"
        hint = "decorate the caller with @triton.jit, and launch it as kernel[grid](...)"
        raise KernelError("compile", "unsupported", message, hint=hint) from None


def is_tracing() -> bool:
    return _CURRENT.get(None) is not None


def error(kind: Kind, message: str, clause: str, hint: str | None = None) -> KernelError:
    """A mistake in the expression that is being compiled."""
    trace = _CURRENT.get(None)
    failure = CompileTimeAssertionFailure if kind == "assert" else KernelError
    return failure("compile", kind, message, trace.location if trace else None, clause, hint)


def builtin(function: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a Python function that kernels call directly, on tensors too, as they call `tl`'s."""
    function.__triton_builtin__ = True  # type: ignore[attr-defined]
    return function


def must_use_result(x: Any, s: Any = True) -> Any:
    """Makes it an error to drop a function's result. Given a hint, it gives such a decorator."""
    if isinstance(x, str):
        return lambda function: must_use_result(function, x)
    x._must_use_result = s
    return x

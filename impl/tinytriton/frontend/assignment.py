"""Gives values to names, taking tuples apart as the target asks."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from tinytriton.frontend.frames import Frame
from tinytriton.frontend.refusals import unsupported
from tinytriton.language.checks import describe
from tinytriton.language.conversion import as_runtime, has_numbers
from tinytriton.language.readings import Rule
from tinytriton.language.tiles import tensor
from tinytriton.language.tracing import error


def as_items(value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple):
        hint = "tl.split takes apart a last axis of size 2" if isinstance(value, tensor) else None
        raise error("type", f"expected a tuple, but got {describe(value)}", "tuple.values", hint)
    return value


def unpack(
    frame: Frame, target: ast.expr, value: Any, bind: Callable[[ast.Name, Any], None]
) -> None:
    """Calls `bind` with each name in `target`, and its part of `value`."""
    if type(target) is ast.Name:
        bind(target, value)
        return
    frame.point_at(target)
    if type(target) is ast.Subscript:
        hint = "write memory with tl.store, and change part of a tile with tl.where"
        raise unsupported("assignment to an item", hint)
    if not isinstance(target, ast.Tuple | ast.List):
        raise unsupported("assignment to anything but names")
    items, targets = as_items(value), list(target.elts)
    for at, each in enumerate(target.elts):
        if type(each) is ast.Starred and (end := at + len(items) - len(targets) + 1) >= at:
            items, targets[at] = (*items[:at], items[at:end], *items[end:]), each.value
    if len(items) != len(targets):
        message = f"{len(targets)} names cannot take the {len(items)} values {describe(items)}"
        raise error("value", message, "tuple.values")
    for each, item in zip(targets, items, strict=True):
        unpack(frame, each, item, bind)


def assign(frame: Frame, target: ast.expr, value: Any, source: ast.expr | None = None) -> None:
    """An assignment of `value`, which the expression `source` gave."""
    is_passed_on = isinstance(value, tuple) and not isinstance(source, ast.Tuple | ast.List)

    def bind(name: ast.Name, item: Any) -> None:
        if name.id in frame.announced:
            frame.announced.remove(name.id)
        elif isinstance(item, str):
            if not is_passed_on:
                hint = f"write `{name.id}: tl.constexpr = ...`"
                raise error("type", "a string cannot be a runtime value", "const.assign", hint)
        elif has_numbers(item):
            is_kept = is_passed_on and frame.trace.follows(Rule.UNPACKED_CONSTANTS)
            item = item if is_kept else as_runtime(item)
        frame.variables[name.id], frame.assignments[name.id] = item, name
        if isinstance(item, tensor) and item.handle.name is None:
            item.handle.name = name.id

    unpack(frame, target, value, bind)

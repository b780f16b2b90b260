"""What a loop needs to know about variables before its body is compiled."""

from __future__ import annotations

import ast
from typing import Any


class Usage:
    """The assignments and reads of one function."""

    def __init__(self, tree: ast.FunctionDef) -> None:
        self._read_unbound: set[str] = set()  # read outside any `for` that sets them
        self._assigned: dict[ast.AST, dict[str, None]] = {}
        self._targets: dict[ast.AST, dict[str, None]] = {}
        self._scan(tree.body, (), ())

    def outlives_loop(self, variable: str) -> bool:
        """Whether the variable of a `for` may be read after it."""
        return variable in self._read_unbound

    def changed_by(self, loop: ast.For | ast.While) -> list[str]:
        targets = filter(self.outlives_loop, self._targets[loop])
        return list(self._assigned[loop] | dict.fromkeys(targets))

    def _scan(self, root: Any, loops: tuple[ast.AST, ...], bound: tuple[str, ...]) -> None:
        pending = [root]
        while pending:
            node = pending.pop()
            kind = type(node)
            if kind is ast.Name:
                if type(node.ctx) is ast.Store:
                    for loop in loops:
                        self._assigned[loop][node.id] = None
                elif node.id not in bound:
                    self._read_unbound.add(node.id)
            elif kind is list:
                pending += reversed(node)
            elif kind is ast.For or kind is ast.While:
                self._scan_loop(node, loops, bound)
            elif kind is ast.AugAssign and type(node.target) is ast.Name:
                pending += [node.target, ast.Name(node.target.id, ast.Load()), node.value]
            elif isinstance(node, ast.AST):
                pending += [getattr(node, field) for field in node._fields]

    def _scan_loop(self, node: Any, loops: tuple[ast.AST, ...], bound: tuple[str, ...]) -> None:
        self._assigned[node], self._targets[node] = {}, {}
        self._scan(node.iter if type(node) is ast.For else node.test, loops, bound)
        targets = ast.walk(node.target) if type(node) is ast.For else ()
        for name in (each.id for each in targets if type(each) is ast.Name):
            if name in bound:
                self._read_unbound.add(name)
            for loop in loops:
                self._targets[loop][name] = None
            bound = (*bound, name)
        self._scan(node.body, (*loops, node), bound)

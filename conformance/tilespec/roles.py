"""What a kernel's arguments seem to be for, judged by how its source uses them."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

_WRITES = re.compile(r"store|atomic_\w+")
_READS = re.compile(r"load|gather")
_TAKES_INDICES = re.compile(r"(static_)?range|make_block_ptr|advance|make_tensor_descriptor")
_DTYPE_POSITIONS = {"to": 0, "cast": -1, "zeros": 1, "full": 2}


class Roles:
    def __init__(self, function: ast.FunctionDef) -> None:
        self._parameters = {
            each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)
        }
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._calls = [node for node in nodes if isinstance(node, ast.Call)]
        self._names = [node for node in nodes if isinstance(node, ast.Name)]
        self._definitions: dict[str, list[ast.expr]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, ast.Assign):
                self._define(node.targets[0], node.value)
            elif isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
                self._define(node.target, node.value)
        self.read, self.written = self._accessed(_READS), self._accessed(_WRITES)
        self.indices = self._loaded_for_addresses()

    def is_flag(self, name: str) -> bool:
        """Whether it is only ever tested."""
        uses = self._uses(name)
        return bool(uses) and all(map(self._is_tested, uses))

    def is_dtype(self, name: str) -> bool:
        for use in self._uses(name):
            match self._parents[use]:
                case ast.keyword(arg="dtype" | "out_dtype"):
                    return True
                case ast.Call(args=args) as call if _called(call) in _DTYPE_POSITIONS:
                    if use in args[_DTYPE_POSITIONS[_called(call)] :][:1]:
                        return True
        return False

    def word_for(self, name: str) -> str | None:
        """A string that it is compared with, or that suits where it is passed."""
        for use in self._uses(name):
            match self._parents[use]:
                case ast.Compare(comparators=[ast.Constant(value=str(word))]):
                    return word
                case ast.keyword(arg="input_precision"):
                    return "ieee"
        return None

    def _uses(self, name: str) -> list[ast.Name]:
        return [node for node in self._names if node.id == name]

    def _is_tested(self, node: ast.AST) -> bool:
        parent = self._parents[node]
        is_logic = isinstance(parent, ast.BoolOp) or isinstance(getattr(parent, "op", 0), ast.Not)
        return is_logic or getattr(parent, "test", None) is node

    def _define(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self._definitions[target.id].append(value)
        elif isinstance(target, ast.Tuple):
            values = value.elts if isinstance(value, ast.Tuple) else [value] * len(target.elts)
            for each, its_value in zip(target.elts, values, strict=False):
                self._define(each, its_value)

    def _accessed(self, access: re.Pattern[str]) -> set[str]:
        bases = (self._base_of(call) for call in self._calls if access.fullmatch(_called(call)))
        return set(filter(None, bases))

    def _base_of(self, access: ast.Call) -> str | None:
        """The parameter that an access's address starts from."""
        owner = getattr(access.func, "value", None)  # a descriptor, or else `tl`
        by_descriptor = self._base(owner, frozenset()) if owner else None
        return by_descriptor or self._base(access, frozenset())

    def _base(self, node: ast.expr, seen: frozenset[str]) -> str | None:
        match node:
            case ast.Name(id=name) if name in self._parameters:
                return name
            case ast.Name(id=name) if self._definitions[name] and name not in seen:
                return self._base(self._definitions[name][0], seen | {name})
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
                return self._base(left, seen) or self._base(right, seen)
            case ast.Subscript(value=first) | ast.Call(args=[first, *_]):
                return self._base(first, seen)
            case ast.Call(keywords=[ast.keyword(arg="base" | "pointer", value=first), *_]):
                return self._base(first, seen)
        return None

    def _loaded_for_addresses(self) -> set[str]:
        """The arrays whose elements end up in an address or in a loop's bounds."""
        roots: list[ast.AST] = []
        for call in self._calls:
            if _READS.fullmatch(_called(call)) or _WRITES.fullmatch(_called(call)):
                roots += call.args[:1]
            elif _TAKES_INDICES.fullmatch(_called(call)):
                roots += [*call.args, *call.keywords]
        seen: set[str] = set()
        loads = [load for root in roots for load in self._loads_behind(root, seen)]
        return set(filter(None, map(self._base_of, loads)))

    def _loads_behind(self, node: ast.AST, seen: set[str]) -> Iterator[ast.Call]:
        if isinstance(node, ast.Call) and _READS.fullmatch(_called(node)):
            yield node
        elif isinstance(node, ast.Name) and node.id not in seen:
            seen.add(node.id)
            for value in self._definitions[node.id]:
                yield from self._loads_behind(value, seen)
        elif not isinstance(node, ast.Compare):  # floats may be compared to choose an index
            for child in ast.iter_child_nodes(node):
                yield from self._loads_behind(child, seen)


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]

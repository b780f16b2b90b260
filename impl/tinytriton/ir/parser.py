"""Reads the text that `printer.py` writes, for any level. `verifier.py` checks the result.

Spacing is free and `#` starts a comment. Attributes are numbers, strings, True, False, None,
element types, and tuples, sets and records of those. `tinytriton.pipeline` imports every record.
"""

from __future__ import annotations

import ast
import itertools
import math
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from tinytriton.errors import KernelError, Location
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.launch import LaunchDescription
from tinytriton.ir.records import RECORDS
from tinytriton.ir.types import SCALARS, Element, Pointer, Type

MAX_NESTING = 100

_TOKEN = re.compile(
    r"""(?P<space> \s+ | \#.* )
      | (?P<value> %[\w.]+ )
      | (?P<record> @\w+ )
      | (?P<shape> \[ [0-9]{1,9} (?:x[0-9]{1,9})* \] )
      | (?P<number> -inf\b | -? [0-9]{1,400} (?:\.[0-9]*)? (?:e[-+]?[0-9]+)? )
      | (?P<word> \w+ )
      | (?P<string> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" )
      | (?P<mark> . )""",
    re.VERBOSE,
)
_WORDS = {"True": True, "False": False, "None": None, "inf": math.inf, "nan": math.nan}

Item = TypeVar("Item")


class _Token(NamedTuple):
    kind: str
    text: str
    location: Location


def parse_kernel(text: str, file: str = "<ir>") -> Kernel:
    """Raises KernelError, of kind syntax, with the line and column."""
    return _Parser(text, file).kernel()


class _Parser:
    def __init__(self, text: str, file: str) -> None:
        lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        self.tokens = [
            _Token(str(match.lastgroup), match[0], Location(file, number, *match.span()))
            for number, line in enumerate(lines, 1)
            for match in _TOKEN.finditer(line)
            if match.lastgroup != "space"
        ]
        self.tokens += [_Token("end", "", Location(file, len(lines)))] * 3
        self.position = 0
        self.scope: dict[str, Value] = {}
        self.records: dict[str, Any] = {}

    def peek(self, ahead: int = 0) -> _Token:
        return self.tokens[self.position + ahead]

    def error(self, message: str, token: _Token | None = None) -> KernelError:
        return KernelError("compile", "syntax", message, (token or self.peek()).location)

    def take(self, wanted: str, *kinds: str) -> _Token:
        """The next token, which must be of one of the kinds, or else be the wanted text."""
        token = self.peek()
        if not (token.kind in kinds if kinds else token.text == wanted):
            found = f"`{token.text[:40]}`" if token.text else "the end of the text"
            raise self.error(f"expected {wanted if kinds else f'`{wanted}`'}, found {found}")
        self.position += 1
        return token

    def accept(self, text: str) -> bool:
        found = self.peek().text == text
        self.position += found
        return found

    def separated(self, item: Callable[[], Item], closer: str | None = None) -> list[Item]:
        items = []
        while not (closer and self.accept(closer)):
            items.append(item())
            if not self.accept(","):
                if closer:
                    self.take(closer)
                break
        return items

    def named_records(self) -> None:
        """Reads the definitions that follow the kernel, and takes them out of the text."""
        pairs = enumerate(itertools.pairwise(self.tokens))
        first = next((at for at, (a, b) in pairs if a.kind == "record" and b.text == "="), None)
        if first is None:
            return
        self.position = first
        while self.peek().kind != "end":
            name = self.take("a name such as @layout0", "record").text
            self.take("=")
            self.records[name] = self.literal(0)
        del self.tokens[first : self.position]
        self.position = 0

    def kernel(self) -> Kernel:
        self.named_records()
        self.take("kernel")
        name, body = self.take("the kernel's name", "word").text, Block()
        self.take("(")
        parameters = self.separated(lambda: (self.declaration(), self.divisor()), ")")
        body.args = [value for value, _ in parameters]
        launch = self.built(LaunchDescription, self.peek(), self.attributes())
        self.ops(body, 0)
        self.take("the end of the text", "end")
        return Kernel(name, body, tuple(divisor for _, divisor in parameters), launch)

    def divisor(self) -> int:
        if not self.accept("divisor"):
            return 1
        token, number = self.peek(), self.literal(0)
        if not isinstance(number, int) or number < 1 or number & (number - 1):
            raise self.error("a divisor is a power of two", token)
        return number

    def define(self, token: _Token, value: Value) -> Value:
        if token.text in self.scope:
            raise self.error(f"{token.text} is already defined", token)
        stem = token.text[1:].partition(".")[0]
        value.name = None if stem.isdigit() else stem or None
        self.scope[token.text] = value
        return value

    def name(self) -> _Token:
        return self.take("a value such as %x", "value")

    def declaration(self) -> Value:
        token = self.name()
        self.take(":")
        return self.define(token, Value(self.type()))

    def operand(self) -> Value:
        if (token := self.name()).text not in self.scope:
            raise self.error(f"{token.text} is not defined here", token)
        return self.scope[token.text]

    def type(self) -> Type:
        element, shape, layout = self.element(), "", None
        if self.peek().kind == "shape":
            shape = self.take("a shape", "shape").text
        if self.accept("<"):
            layout = self.literal(0)
            self.take(">")
        return Type(element, tuple(map(int, re.findall("[0-9]+", shape))), layout)

    def element(self) -> Element:
        stars = 0
        while stars < MAX_NESTING and self.accept("*"):
            stars += 1
        if (token := self.take("a type", "word")).text not in SCALARS:
            raise self.error(f"`{token.text}` is not one of {', '.join(SCALARS)}", token)
        element: Element = SCALARS[token.text]
        for _ in range(stars):
            element = Pointer(element)
        return element

    def attributes(self) -> dict[str, Any]:
        """A brace opens attributes if `name=` follows, and otherwise a region."""
        if self.peek().text != "{" or self.peek(1).kind != "word" or self.peek(2).text != "=":
            return {}
        self.take("{")
        return dict(self.separated(self.attribute, "}"))

    def attribute(self, depth: int = 0) -> tuple[str, Any]:
        key = self.take("an attribute's name", "word").text
        self.take("=")
        return key, self.literal(depth)

    def built(self, record: Any, token: _Token, fields: dict[str, Any]) -> Any:
        try:
            return record(**fields)
        except (TypeError, ValueError):
            names = ", ".join(record.__match_args__)
            raise self.error(f"the fields of {record.__name__} are {names}", token) from None

    def literal(self, depth: int) -> Any:
        token = self.peek()
        if depth < MAX_NESTING:
            if self.accept("("):
                return tuple(self.separated(lambda: self.literal(depth + 1), ")"))
            if self.accept("{"):
                return frozenset(self.separated(lambda: self.literal(depth + 1), "}"))
            if token.text in RECORDS and self.accept(token.text) and self.take("("):
                fields = self.separated(lambda: self.attribute(depth + 1), ")")
                return self.built(RECORDS[token.text], token, dict(fields))
        if token.kind == "record":
            if self.take("a name", "record").text not in self.records:
                raise self.error(f"{token.text} is not defined", token)
            return self.records[token.text]
        if token.text == "*" or token.text in SCALARS:
            return self.element()
        if self.peek().text in _WORDS:
            return _WORDS[self.take("a word", "word").text]
        token = self.take("a number, a string, a tuple or a record", "number", "string")
        if token.kind == "number":
            return int(token.text) if token.text.lstrip("-").isdigit() else float(token.text)
        try:
            with warnings.catch_warnings(action="error"):
                return ast.literal_eval(token.text)
        except (SyntaxError, ValueError):
            raise self.error("this string has a bad escape or character", token) from None

    def ops(self, block: Block, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.error(f"regions nest more than {MAX_NESTING} deep")
        self.take("{")
        while not self.accept("}"):
            block.ops.append(self.op(depth))

    def op(self, depth: int) -> Op:
        names = self.separated(self.name) if self.peek().kind == "value" else []
        if names:
            self.take("=")
        token = self.take("an op", "word")
        # An op without operands ends with its line; the next may start with its results.
        has_operands = (
            self.peek().kind == "value" and self.peek().location.line == token.location.line
        )
        operands = self.separated(self.operand) if has_operands else []
        attrs = self.attributes()
        types = self.separated(self.type) if self.accept(":") else []
        if len(types) != len(names):
            raise self.error(f"there are {len(names)} results but {len(types)} types", token)
        op = Op(token.text, operands, types, attrs, (), token.location)
        while self.peek().text in ("(", "{"):
            op.regions.append(self.region(depth + 1))
        for name, result in zip(names, op.results, strict=True):
            self.define(name, result)
        return op

    def region(self, depth: int) -> Block:
        block, outer = Block(), len(self.scope)
        if self.accept("("):
            block.args = self.separated(self.declaration, ")")
        self.ops(block, depth)
        while len(self.scope) > outer:
            self.scope.popitem()
        return block

"""LLVM values with Python's operators: `x * x + 1` writes two instructions.

A float narrower than fp32 is held as its bits, and a pointer as an integer.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tinytriton.codegen.line_info import FUNCTION, LineInfo
from tinytriton.codegen.writer import Writer
from tinytriton.errors import Location
from tinytriton.ir.types import F32, F64, I1, I32, I64, Element
from tinytriton.numerics.casts import bits_of, numpy_dtype

if TYPE_CHECKING:
    from tinytriton.native.processors import Processor

_FLOATS: dict[Element, str] = {F32: "float", F64: "double"}


def llvm_type(element: Element, width: int = 1) -> str:
    name = _FLOATS.get(element) or f"i{element.bits}"
    return name if width == 1 else f"<{width} x {name}>"


def mangled(element: Element, width: int) -> str:
    """The type as the name of an intrinsic spells it."""
    name = element.name if element in _FLOATS else f"i{element.bits}"
    return name if width == 1 else f"v{width}{name}"


class Vector:
    """`width` lanes of one element type. One of width 1 is a scalar, and stands for any width."""

    __slots__ = ("code", "element", "text", "width")

    def __init__(self, code: Code, text: str, element: Element, width: int = 1) -> None:
        self.code, self.text, self.element, self.width = code, text, element, width

    @property
    def type(self) -> str:
        return llvm_type(self.element, self.width)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("its value is not known until the kernel runs")

    def like(self, other: Operand) -> Vector:
        """A Python number becomes a constant of this one's type."""
        return other if isinstance(other, Vector) else self.code.constant(other, self.element)

    def derive(self, instruction: str, element: Element | None = None) -> Vector:
        return Vector(self.code, self.code.pure(instruction), element or self.element, self.width)

    def binary(self, opcode: str, other: Operand, element: Element | None = None) -> Vector:
        a, b = widest(self, self.like(other))
        return a.derive(f"{opcode} {a}, {b.text}", element)

    def _by_kind(self, signed: str, unsigned: str, floating: str = "") -> str:
        return floating if self.element in _FLOATS else signed if self.is_signed else unsigned

    @property
    def is_signed(self) -> bool:
        return self.element.kind == "int"

    @property
    def is_constant(self) -> bool:
        return not self.text.startswith("%")

    def __add__(self, other: Operand) -> Vector:
        return self.binary(self._by_kind("add", "add", "fadd"), other)

    def __sub__(self, other: Operand) -> Vector:
        return self.binary(self._by_kind("sub", "sub", "fsub"), other)

    def __mul__(self, other: Operand) -> Vector:
        return self.binary(self._by_kind("mul", "mul", "fmul"), other)

    def __truediv__(self, other: Operand) -> Vector:
        """Integers truncate, and trap as the hardware does."""
        return self.binary(self._by_kind("sdiv", "udiv", "fdiv"), other)

    def __mod__(self, other: Operand) -> Vector:
        return self.binary(self._by_kind("srem", "urem", "frem"), other)

    def __and__(self, other: Operand) -> Vector:
        return self.binary("and", other)

    def __or__(self, other: Operand) -> Vector:
        return self.binary("or", other)

    def __xor__(self, other: Operand) -> Vector:
        return self.binary("xor", other)

    def __lshift__(self, other: Operand) -> Vector:
        """The count must be less than the bits of the type, as for `>>`."""
        return self.binary("shl", other)

    def __rshift__(self, other: Operand) -> Vector:
        return self.binary(self._by_kind("ashr", "lshr"), other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: float) -> Vector:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Vector:
        return self.like(other) / self

    def __neg__(self) -> Vector:
        return self.derive(f"fneg {self}") if self.element in _FLOATS else 0 - self

    def __invert__(self) -> Vector:
        return self ^ -1

    def compare(self, relation: str, other: Operand) -> Vector:
        """`relation` is eq, ne, lt, le, gt or ge. Only ne is true of NaN."""
        if self.element in _FLOATS:
            return self.binary(f"fcmp {'u' if relation == 'ne' else 'o'}{relation}", other, I1)
        sign = "" if relation in ("eq", "ne") else self._by_kind("s", "u")
        return self.binary(f"icmp {sign}{relation}", other, I1)

    def __lt__(self, other: Operand) -> Vector:
        return self.compare("lt", other)

    def __le__(self, other: Operand) -> Vector:
        return self.compare("le", other)

    def __gt__(self, other: Operand) -> Vector:
        return self.compare("gt", other)

    def __ge__(self, other: Operand) -> Vector:
        return self.compare("ge", other)

    def equals(self, other: Operand) -> Vector:
        return self.compare("eq", other)

    def differs(self, other: Operand) -> Vector:
        return self.compare("ne", other)

    def is_nan(self) -> Vector:
        return self.differs(self)

    def select(self, a: Operand, b: Operand) -> Vector:
        """`a` where this is true, and else `b`. One of them may be a Python number."""
        typed = a if isinstance(a, Vector) else b
        assert isinstance(typed, Vector)
        condition, a, b = widest(self, typed.like(a), typed.like(b))
        return a.derive(f"select {condition}, {a}, {b}")

    def all(self) -> Vector:
        return self._across("and")

    def any(self) -> Vector:
        return self._across("or")

    def _across(self, operation: str) -> Vector:
        if self.width == 1:
            return self
        name = f"llvm.vector.reduce.{operation}.{mangled(I1, self.width)}"
        return Vector(self.code, self.code.call("i1", name, (self.type, self.text)), I1)

    def convert(self, opcode: str, element: Element) -> Vector:
        return self.derive(f"{opcode} {self} to {llvm_type(element, self.width)}", element)

    def view(self, element: Element) -> Vector:
        """The same bits as another type."""
        if llvm_type(element) == llvm_type(self.element):
            return Vector(self.code, self.text, element, self.width)
        return self.convert("bitcast", element)

    def resize(self, element: Element) -> Vector:
        """An integer as another: cut, or extended by its own signedness."""
        if element.bits == self.element.bits:
            return self.view(element)
        wider = element.bits > self.element.bits
        return self.convert(self._by_kind("sext", "zext") if wider else "trunc", element)

    def frozen(self) -> Vector:
        return self.derive(f"freeze {self}")

    def intrinsic(self, name: str, *others: Operand, flag: bool | None = None) -> Vector:
        """`llvm.NAME` on operands of one type. Some take a constant `flag` last."""
        operands = widest(self, *map(self.like, others))
        arguments = [(each.type, each.text) for each in operands]
        arguments += [] if flag is None else [("i1", str(flag).lower())]
        type, width = operands[0].type, operands[0].width
        text = self.code.call(type, f"llvm.{name}.{mangled(self.element, width)}", *arguments)
        return Vector(self.code, text, self.element, width)

    def spread(self, width: int) -> Vector:
        """A scalar in every lane."""
        if self.width == width:
            return self
        assert self.width == 1
        if self.is_constant:
            return Vector(self.code, f"splat ({self})", self.element, width)
        return self.code.poison(self.element, width).replace(0, self).shuffle([0] * width)

    def lane(self, number: int | Vector) -> Vector:
        if self.width == 1:
            return self
        at = number if isinstance(number, Vector) else f"i32 {number}"
        return Vector(self.code, self.code.pure(f"extractelement {self}, {at}"), self.element)

    def replace(self, number: int | Vector, scalar: Vector) -> Vector:
        at = number if isinstance(number, Vector) else f"i32 {number}"
        return scalar if self.width == 1 else self.derive(f"insertelement {self}, {scalar}, {at}")

    def shuffle(self, numbers: Sequence[int], other: Vector | None = None) -> Vector:
        """The lanes of those numbers. They count on into `other`, which has the same width."""
        if self.width == 1 or len(numbers) == 1:
            sources = (self, self if other is None else other)
            lanes = [sources[n // self.width].lane(n % self.width) for n in numbers]
            return self.code.assemble(lanes)
        if list(numbers) == list(range(self.width)):
            return self
        second = self.code.poison(self.element, self.width) if other is None else other
        text = f"shufflevector {self}, {second}, {self.code.constants(numbers, I32)}"
        return Vector(self.code, self.code.pure(text), self.element, len(numbers))


Operand = Vector | float


def widest(*vectors: Vector) -> list[Vector]:
    width = max(each.width for each in vectors)
    return [each.spread(width) for each in vectors]


class Code(Writer):
    """The text of a function for one processor."""

    def __init__(self, processor: Processor) -> None:
        super().__init__()
        self.processor = processor
        self._line_info = LineInfo("kernel")

    def locate(self, location: Location | None) -> None:
        """Ties the instructions that follow to a source line."""
        if location:
            self.suffix = self._line_info.suffix(location.user)

    def constant(self, number: float, element: Element = I64) -> Vector:
        if element.kind == "float":
            with np.errstate(all="ignore"):
                rounded = np.array(number, numpy_dtype(element))
            if element in _FLOATS:  # LLVM spells both as the bits of a double
                return Vector(self, f"0x{struct.pack('>d', rounded).hex()}", element)
            number = bits_of(rounded).item()
        return Vector(self, str(int(number) % (1 << element.bits)), element)

    def constants(self, numbers: Sequence[float], element: Element) -> Vector:
        lanes = [self.constant(number, element) for number in numbers]
        text = f"<{', '.join(map(str, lanes))}>"
        return lanes[0] if len(lanes) == 1 else Vector(self, text, element, len(lanes))

    def poison(self, element: Element, width: int) -> Vector:
        return Vector(self, "poison", element, width)

    def assemble(self, scalars: Sequence[Vector]) -> Vector:
        whole = self.poison(scalars[0].element, len(scalars))
        for number, scalar in enumerate(scalars):
            whole = whole.replace(number, scalar)
        return whole

    def offset(self, pointer: str, bytes: Vector) -> str:
        return self.pure(f"getelementptr inbounds i8, ptr {pointer}, {bytes}")

    def load(self, pointer: str, element: Element, width: int = 1) -> Vector:
        text = f"load {llvm_type(element, width)}, ptr {pointer}, align {element.bytes}"
        return Vector(self, self.value(text), element, width)

    def store(self, pointer: str, value: Vector) -> None:
        self.do(f"store {value}, ptr {pointer}, align {value.element.bytes}")

    def stream(self, pointer: str, value: Vector, alignment: int) -> None:
        """A store that goes past the caches."""
        self.do(f"store {value}, ptr {pointer}, align {alignment}, !nontemporal !{{i32 1}}")

    def remember(self, key: Hashable, value: Vector) -> None:
        """Until the branch or the loop that is being written ends."""
        self._available[key] = value  # type: ignore[index, assignment]

    def recall(self, key: Hashable) -> Vector | None:
        return self._available.get(key)  # type: ignore[call-overload, no-any-return]

    def function(self, name: str, parameters: str) -> str:
        # Without this, LLVM splits vectors to half of the widest registers.
        attributes = 'nounwind "min-legal-vector-width"="512"'
        attributes += f" !dbg {FUNCTION}" if self.suffix else ""
        return "\n".join([f"define i64 @{name}({parameters}) {attributes} {{", *self.body(), "}"])

    def module(self, *functions: str) -> str:
        return "\n".join(
            [
                *self.globals.values(),
                *functions,
                *(self._line_info.metadata() if self.suffix else ()),
            ]
        )

    def external(self, symbol: str, result: Element, *scalars: Vector) -> Vector:
        """Calls a C function whose result depends on its arguments alone."""
        arguments = [(each.type, each.text) for each in scalars]
        return Vector(self, self.call(llvm_type(result), symbol, *arguments), result)

    def loop(
        self,
        count: int,
        body: Callable[[Vector, list[Vector]], Sequence[Vector] | None],
        initial: Sequence[Vector] = (),
    ) -> list[Vector]:
        """Runs `body(counter, carried)`, which gives the next carried values, `count` times."""
        if count == 1:
            return list(body(self.constant(0), list(initial)) or ())

        def turn(state: list[Vector]) -> tuple[Vector, list[Vector]]:
            following, counter = body(state[0], state[1:]), state[0].binary("add nuw nsw", 1)
            return counter.differs(count), [counter, *(following or ())]

        return self.do_while(turn, [self.constant(0), *initial])[1:]

    def repeat(self, count: int, body: Callable[[Vector], object]) -> None:
        def turn(counter: Vector, _: list[Vector]) -> None:
            body(counter)

        self.loop(count, turn)

    def do_while(
        self,
        body: Callable[[list[Vector]], tuple[Vector, Sequence[Vector]]],
        initial: Sequence[Vector],
    ) -> list[Vector]:
        """Runs `body(carried)`, which gives whether to go on, and the next carried values."""
        before, (head, after) = self.block, self.labels("loop", "done")
        self.jump(head)
        self.start(head)
        phis = [Vector(self, self.value(""), each.element, each.width) for each in initial]
        with self.scope():
            again, following = body(phis)
            following = [x.spread(phi.width) for x, phi in zip(following, phis, strict=True)]
            self.branch(again.text, head, after)
        for phi, a, b in zip(phis, initial, following, strict=True):
            incoming = f"[{a.text}, %{before}], [{b.text}, %{self.block}]"
            self.rewrite(phi.text, f"phi {phi.type} {incoming}")
        self.start(after)
        return following

    def when(self, condition: Vector, body: Callable[[], object]) -> None:
        with self.only_if(condition.text):
            body()

    def either(
        self,
        condition: Vector,
        if_true: Callable[[], Sequence[Vector] | None],
        if_false: Callable[[], Sequence[Vector] | None],
        likely: bool = False,
    ) -> list[Vector]:
        """Runs one of two bodies, which give values of the same types and widths."""
        if condition.text in ("0", "1"):
            return list((if_true if condition.text == "1" else if_false)() or ())
        *labels, after = self.labels("yes", "no", "merge")
        self.branch((condition.intrinsic("expect", 1) if likely else condition).text, *labels)
        ends = []
        for label, body in zip(labels, (if_true, if_false), strict=True):
            self.start(label)
            with self.scope():
                values = body() or ()
            ends.append([(value, self.block) for value in values])
            self.jump(after)
        self.start(after)
        return [
            Vector(self, str(self.phi(a.type, (a.text, here), (b.text, there))), a.element, a.width)
            for (a, here), (b, there) in zip(*ends, strict=True)
        ]

    def lane_by_lane(
        self, function: Callable[..., Vector], result: Element, *operands: Vector
    ) -> Vector:
        """A loop that applies a function of scalars to each lane."""
        width = max(each.width for each in operands)

        def body(number: Vector, carried: list[Vector]) -> list[Vector]:
            return [carried[0].replace(number, function(*(x.lane(number) for x in operands)))]

        return self.loop(width, body, [self.poison(result, width)])[0]

"""Elements packed into wider registers.

Every element has a name of its own, and those narrower than 32 bits are held as integers. Joining
the halves of a register gives that register back, so data that is only moved stays packed: the
instructions that took it apart are never used, and the writer drops them.
"""

from __future__ import annotations

from tinytriton.codegen.integers import wrap
from tinytriton.codegen.writer import Register, Writer
from tinytriton.ir.types import F32, F64, Element

Registers = list[Register]
_FLOATS: dict[Element, str] = {F32: "float", F64: "double"}


def llvm_type(element: Element) -> str:
    return _FLOATS.get(element) or f"i{element.bits}"


class Packing:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._wholes: dict[tuple[Register, Register], Register] = {}
        self._halves: dict[Register, tuple[Register, Register]] = {}
        self._before_cast: dict[tuple[Register, str], Register] = {}
        self.high_halves: dict[Register, Register] = {}  # to the register that each came from
        self.low_halves: dict[Register, Register] = {}

    def bitcast(self, x: Register, source: str, target: str) -> Register:
        if source == target:
            return x
        if (x, target) in self._before_cast:
            return self._before_cast[x, target]
        result = self.writer.pure(f"bitcast {source} {x} to {target}")
        self._before_cast[result, source] = x
        return result

    def as_integers(self, registers: Registers, element: Element) -> Registers:
        if element not in _FLOATS:
            return registers
        return [self.bitcast(x, _FLOATS[element], f"i{element.bits}") for x in registers]

    def from_integers(self, registers: Registers, element: Element) -> Registers:
        if element not in _FLOATS:
            return registers
        return [self.bitcast(x, f"i{element.bits}", _FLOATS[element]) for x in registers]

    def repack(self, registers: Registers, source: int, target: int) -> Registers:
        """Integers of one width as those of another. An odd one out is repeated."""
        while source < target:
            highs = registers[1::2] + registers[-1:]
            registers = [
                self._join(a, b, source) for a, b in zip(registers[::2], highs, strict=False)
            ]
            source *= 2
        while source > target:
            source //= 2
            registers = [half for x in registers for half in self._split(x, source)]
        return registers

    def is_packed(self, registers: Registers, width: int) -> bool:
        """Whether neighbours already share a register, or are equal."""
        pairs = zip(registers[::2], registers[1::2], strict=False)
        fills_words = 1 < width < 32 and len(registers) * width % 32 == 0
        return fills_words and all(pair in self._wholes or pair[0] == pair[1] for pair in pairs)

    def are_halves(self, registers: Registers) -> bool:
        """Whether each two neighbours came from one register."""
        return all(
            pair in self._wholes for pair in zip(registers[::2], registers[1::2], strict=False)
        )

    def to_units(self, registers: Registers, element: Element) -> tuple[str, Registers]:
        """The registers that the hardware holds the elements in, and their type."""
        width = _unit_bits(element, len(registers))
        if width == element.bits:
            return llvm_type(element), registers
        return f"i{width}", self.repack(registers, element.bits, width)

    def from_units(self, units: Registers, element: Element, count: int) -> Registers:
        return self.repack(units, _unit_bits(element, count), element.bits)[:count]

    def _join(self, low: Register, high: Register, width: int) -> Register:
        if isinstance(low, int) and isinstance(high, int):
            return wrap(high << width | low & (1 << width) - 1, 2 * width)
        if (low, high) in self._wholes:
            return self._wholes[low, high]
        pure, half = self.writer.pure, f"i{width}"
        if width == 8:
            bottom, top = pure(f"zext i8 {low} to i16"), pure(f"zext i8 {high} to i16")
            whole = pure(f"or disjoint i16 {bottom}, {pure(f'shl i16 {top}, 8')}")
        else:
            pair = pure(f"insertelement <2 x {half}> poison, {half} {low}, i32 0")
            pair = pure(f"insertelement <2 x {half}> {pair}, {half} {high}, i32 1")
            whole = pure(f"bitcast <2 x {half}> {pair} to i{2 * width}")
        self._halves[whole] = (low, high)
        return whole

    def _split(self, whole: Register, width: int) -> tuple[Register, Register]:
        if isinstance(whole, int):
            return wrap(whole, width), wrap(whole >> width, width)
        if whole in self._halves:
            return self._halves[whole]
        pure, wide = self.writer.pure, f"i{2 * width}"
        low = pure(f"trunc {wide} {whole} to i{width}")
        high = pure(f"trunc {wide} {pure(f'lshr {wide} {whole}, {width}')} to i{width}")
        self._wholes[low, high] = self.low_halves[low] = self.high_halves[high] = whole
        return low, high


def _unit_bits(element: Element, count: int) -> int:
    """PTX has no 8-bit registers."""
    if element.bits == 1 or element.bits >= 32:
        return element.bits
    return 32 if element.bits * count >= 32 else 16

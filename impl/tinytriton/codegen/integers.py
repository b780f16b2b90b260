"""Integer arithmetic that keeps each register as `base + constant`.

A thread's addresses mostly differ by constants. Keeping those apart lets its registers share one
base, and lets each constant ride in an instruction's offset field. Where the constant's bits are
known to be clear in the base, the sum is also an XOR, and so passes through bitwise ops.
"""

from __future__ import annotations

from functools import reduce

from tinytriton.codegen.writer import Register, Writer


def wrap(value: int, width: int) -> int:
    """The signed form, in which constants are kept. An i1 is 0 or 1."""
    half = 1 << width - 1
    return value & 1 if width == 1 else (value + half & 2 * half - 1) - half


def _ones(width: int) -> int:
    return (1 << width) - 1


def _sum_bits(a: int, b: int) -> int:
    either = a | b
    return _ones((a + b).bit_length()) & -(either & -either) if a & b else either


class Integers:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._bits: dict[Register, int] = {}
        self._sums: dict[Register, tuple[Register, int]] = {}
        self._terms: dict[Register, tuple[Register, ...]] = {}  # of a conjunction
        self._bounds: dict[Register, tuple[object, int]] = {}  # `base + c < limit`: its family, c

    def bits(self, x: Register, width: int) -> int:
        """The bits that may be set."""
        return (x if isinstance(x, int) else self._bits.get(x, -1)) & _ones(width)

    def know(self, x: Register, bits: int) -> Register:
        self._bits[x] = bits
        return x

    def is_natural(self, x: Register, width: int) -> bool:
        return not self.bits(x, width) >> width - 1

    def parts(self, x: Register) -> tuple[Register, int]:
        return (0, x) if isinstance(x, int) else self._sums.get(x) or (x, 0)

    def _disjoint_parts(self, x: Register, width: int) -> tuple[Register, int]:
        base, constant = self.parts(x)
        return (x, 0) if self.bits(base, width) & constant else (base, constant)

    def _emit(self, opcode: str, a: Register, b: Register, width: int, bits: int) -> Register:
        if not bits & _ones(width):
            return 0
        return self.know(self.writer.pure(f"{opcode} i{width} {a}, {b}"), bits)

    def offset(self, x: Register, constant: int, width: int) -> Register:
        base, own = self.parts(x)
        constant = wrap(constant + own, width)
        if base == 0 or constant == 0:
            return base or constant
        bits = _sum_bits(self.bits(base, width), constant & _ones(width))
        total = self._emit("add", base, constant, width, bits)
        self._sums[total] = (base, constant)
        return total

    def add(self, a: Register, b: Register, width: int) -> Register:
        (x, c), (y, d) = self.parts(a), self.parts(b)
        if x and y:
            x = self._emit("add", x, y, width, _sum_bits(self.bits(x, width), self.bits(y, width)))
        return self.offset(x or y, c + d, width)

    def sub(self, a: Register, b: Register, width: int) -> Register:
        (x, c), (y, d) = self.parts(a), self.parts(b)
        if y:
            either = self.bits(x, width) | self.bits(y, width)
            x = 0 if x == y else self._emit("sub", x, y, width, -(either & -either))
        return self.offset(x, c - d, width)

    def mul(self, a: Register, b: Register, width: int) -> Register:
        if isinstance(a, int):
            a, b = b, a
        if not isinstance(b, int):
            return self._product(a, b, width)
        base, constant = self.parts(a)
        return self.offset(base if b == 1 else self._product(base, b, width), constant * b, width)

    def _product(self, a: Register, b: Register, width: int) -> Register:
        p, q = self.bits(a, width), self.bits(b, width)
        bits = _ones((p * q).bit_length()) & -((p & -p) * (q & -q)) if q & q - 1 else p * q
        return self._emit("mul", a, b, width, bits)

    def shl(self, a: Register, count: Register, width: int) -> Register:
        if isinstance(count, int):
            return self.mul(a, wrap(1 << count % width, width), width)
        return self._emit("shl", a, count, width, -1)

    def shr(self, a: Register, count: Register, width: int, signed: bool) -> Register:
        opcode = "ashr" if signed and not self.is_natural(a, width) else "lshr"
        if not isinstance(count, int):
            return self._emit(opcode, a, count, width, -1)
        count %= width
        base, constant = self._disjoint_parts(a, width)
        bits = self.bits(base, width)
        bits, constant = (
            (wrap(bits, width), constant) if signed else (bits, constant & _ones(width))
        )
        base = self._emit(opcode, base, count, width, bits >> count) if count else base
        return self.offset(base, constant >> count, width)

    def xor(self, a: Register, b: Register, width: int) -> Register:
        if width == 1:
            return self._emit("xor", a, b, 1, 1) if a and b else a or b
        (x, c), (y, d) = self._disjoint_parts(a, width), self._disjoint_parts(b, width)
        bits = self.bits(x, width) | self.bits(y, width)
        base = self._emit("xor", x, y, width, bits) if x and y else x or y
        if flipped := (c ^ d) & bits:
            base = self._emit("xor", base, wrap(flipped, width), width, bits)
        return self.offset(base, (c ^ d) & ~bits, width)

    def or_(self, a: Register, b: Register, width: int) -> Register:
        p, q = self.bits(a, width), self.bits(b, width)
        if not p & q:
            return self.xor(a, b, width)
        return a if a == b else self._emit("or", a, b, width, p | q)

    def and_(self, a: Register, b: Register, width: int) -> Register:
        if isinstance(a, int):
            a, b = b, a
        if not isinstance(b, int):
            both = self._emit("and", a, b, width, self.bits(a, width) & self.bits(b, width))
            if width == 1:
                self._terms[both] = (*dict.fromkeys(self._terms_of(a) + self._terms_of(b)),)
            return both
        base, constant = self._disjoint_parts(a, width)
        if (bits := self.bits(base, width)) & ~b:
            base = self._emit("and", base, b, width, bits & b)
        return self.offset(base, constant & b, width)

    def resize(self, x: Register, source: int, target: int, signed: bool = False) -> Register:
        if source == target:
            return x
        base, constant = self.parts(x) if target < source else self._disjoint_parts(x, source)
        bits = self.bits(base, source)
        bits, constant = (
            (wrap(bits, source), constant) if signed else (bits, constant & _ones(source))
        )
        if base:
            opcode = "trunc" if target < source else "sext" if signed else "zext"
            base = self.know(self.writer.pure(f"{opcode} i{source} {base} to i{target}"), bits)
        return self.offset(base, constant, target)

    def compare(self, predicate: str, a: Register, b: Register, width: int) -> Register:
        result = self.writer.pure(f"icmp {predicate} i{width} {a}, {b}")
        if predicate[1:] in ("lt", "le") and width > 1:
            base, constant = self._disjoint_parts(a, width)
            if constant >= 0:
                self._bounds[result] = ((predicate, base, b), constant)
        return result

    def _terms_of(self, mask: Register) -> tuple[Register, ...]:
        return self._terms.get(mask) or (mask,)

    def _families(self, masks: list[Register]) -> dict[object, dict[int, Register]]:
        """The masks' terms, grouped so that each implies those with a smaller key."""
        families: dict[object, dict[int, Register]] = {}
        for mask in masks:
            for term in self._terms_of(mask):
                family, constant = self._bounds.get(term) or (term, 0)
                families.setdefault(family, {})[constant] = term
        return families

    def _conjunction(self, terms: list[Register]) -> Register:
        return reduce(lambda a, b: self.and_(a, b, 1), terms)

    def all_of(self, masks: list[Register]) -> Register:
        return self._conjunction([terms[max(terms)] for terms in self._families(masks).values()])

    def any_of(self, masks: list[Register]) -> Register:
        """True if any mask is, and seldom otherwise."""
        families = self._families(masks)
        if all(len(self._families([mask])) == len(families) for mask in masks):
            return self._conjunction([terms[min(terms)] for terms in families.values()])
        return reduce(lambda a, b: self.or_(a, b, 1), masks)

"""Integer arithmetic that keeps each register as `base + constant`.

A thread's addresses mostly differ by constants. Keeping those apart lets its registers share one
base, and lets each constant ride in an instruction's offset field. Where the constant's bits are
known to be clear in the base, the sum is also an XOR, and so passes through bitwise ops.
"""

from __future__ import annotations

from tinytriton.codegen.writer import Register, Writer


def wrap(value: int, width: int) -> int:
    """The signed form, in which constants are kept. An i1 is 0 or 1."""
    half = 1 << width - 1
    return value & 1 if width == 1 else (value + half & 2 * half - 1) - half


def _ones(width: int) -> int:
    return (1 << width) - 1


def _lowest(bits: int) -> int:
    return bits & -bits


def _sum_bits(a: int, b: int) -> int:
    """No carry starts below the lowest bit that both may have."""
    return a | b | _ones((a + b).bit_length()) & -_lowest(a & b)


class Integers:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._bits: dict[Register, int] = {}
        self._sums: dict[Register, tuple[Register, int]] = {}
        self._wide_factors: set[frozenset[Register]] = set()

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

    def disjoint_parts(self, x: Register, width: int) -> tuple[Register, int]:
        """A base, and a constant that has no bit in common with it."""
        base, constant = self.parts(x)
        bits = self.bits(base, width)
        if not bits & constant:
            return base, constant
        low = constant & _lowest(bits & constant) - 1
        if not low:
            return x, 0
        # Written as a subtraction, so that it is a base of its own.
        bits = _sum_bits(bits, constant - low & _ones(width))
        return self._emit("sub", base, wrap(low - constant, width), width, bits), low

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
            x = 0 if x == y else self._emit("sub", x, y, width, -_lowest(either))
        return self.offset(x, c - d, width)

    def mul(self, a: Register, b: Register, width: int) -> Register:
        if width == 32 and frozenset((a, b)) in self._wide_factors:
            return self._wide_product(a, b, half=0)
        if isinstance(a, int):
            a, b = b, a
        if not isinstance(b, int):
            return self._product(a, b, width)
        base, constant = self.parts(a)
        return self.offset(base if b == 1 else self._product(base, b, width), constant * b, width)

    def multiply_high(self, a: Register, b: Register, width: int) -> Register:
        """Unsigned. In 32 bits, the same instruction gives the low half to a later `mul`."""
        if width == 64:
            return self.writer.call("i64", "llvm.nvvm.mulhi.ull", ("i64", a), ("i64", b))
        self._wide_factors.add(frozenset((a, b)))
        return self._wide_product(a, b, half=1)

    def _wide_product(self, a: Register, b: Register, half: int) -> Register:
        a, b = sorted((a, b), key=str)
        product = self.writer.pure_asm("mul.wide.u32 $0, $1, $2;", "i64", "i32", a, b)
        halves = self.writer.pure(f"bitcast i64 {product} to <2 x i32>")
        return self.writer.pure(f"extractelement <2 x i32> {halves}, i32 {half}")

    def _product(self, a: Register, b: Register, width: int) -> Register:
        p, q = self.bits(a, width), self.bits(b, width)
        bits = _ones((p * q).bit_length()) & -(_lowest(p) * _lowest(q)) if q & q - 1 else p * q
        return self._emit("mul", a, b, width, bits)

    def shl(self, a: Register, count: Register, width: int) -> Register:
        if isinstance(count, int):
            return self.mul(a, wrap(1 << count % width, width), width)
        return self.writer.frozen(f"i{width}", self._emit("shl", a, count, width, -1))

    def shr(self, a: Register, count: Register, width: int, signed: bool) -> Register:
        opcode = "ashr" if signed and not self.is_natural(a, width) else "lshr"
        if not isinstance(count, int):
            return self.writer.frozen(f"i{width}", self._emit(opcode, a, count, width, -1))
        count %= width
        base, constant = self.disjoint_parts(a, width)
        bits = self.bits(base, width)
        bits, constant = (
            (wrap(bits, width), constant) if signed else (bits, constant & _ones(width))
        )
        base = self._emit(opcode, base, count, width, bits >> count) if count else base
        return self.offset(base, constant >> count, width)

    def xor(self, a: Register, b: Register, width: int) -> Register:
        if width == 1:
            return self._emit("xor", a, b, 1, 1) if a and b else a or b
        (x, c), (y, d) = self.disjoint_parts(a, width), self.disjoint_parts(b, width)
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
            return self._emit("and", a, b, width, self.bits(a, width) & self.bits(b, width))
        base, constant = self.disjoint_parts(a, width)
        if (bits := self.bits(base, width)) & ~b:
            base = self._emit("and", base, b, width, bits & b)
        return self.offset(base, constant & b, width)

    def resize(self, x: Register, source: int, target: int, signed: bool = False) -> Register:
        if source == target:
            return x
        base, constant = self.parts(x) if target < source else self.disjoint_parts(x, source)
        bits = self.bits(base, source)
        bits, constant = (
            (wrap(bits, source), constant) if signed else (bits, constant & _ones(source))
        )
        if base:
            opcode = "trunc" if target < source else "sext" if signed else "zext"
            base = self.know(self.writer.pure(f"{opcode} i{source} {base} to i{target}"), bits)
        return self.offset(base, constant, target)

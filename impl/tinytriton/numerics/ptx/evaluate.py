"""Binds an `asm` op's operands to registers, and runs its instructions on all elements at once."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tinytriton.errors import KernelError, Phase
from tinytriton.ir.core import Op
from tinytriton.ir.types import F32, F64, I1, SCALARS
from tinytriton.numerics.casts import Array, bits_of, cast, numpy_dtype
from tinytriton.numerics.ptx.instructions import TYPES, PtxType, meaning
from tinytriton.numerics.ptx.syntax import Instruction, UnsupportedError, parse

FENCES = frozenset({"fence", "membar"})
# Here memory is always in order, and nothing runs beside the kernel.
WITHOUT_EFFECT = FENCES | {"nanosleep", "griddepcontrol"}
_INTEGER = re.compile(r"(-?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0[0-7]*|[1-9]\d*)U?")
_FLOAT_BITS = re.compile(r"0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})")
_DECIMAL = re.compile(r"-?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?")


def evaluate_asm(
    op: Op, operands: Sequence[Array], block: Sequence[Any] = (), grid: Sequence[int] = ()
) -> list[Array]:
    """Groups of `pack` elements are taken along the last axis.

    `block` and `grid` have an entry per axis, for %ctaid and %nctaid.
    """
    special = {
        f"%{name}.{axis}": np.atleast_1d(value).astype(np.uint64)
        for name, values in (("ctaid", block), ("nctaid", grid))
        for axis, value in zip("xyz", values, strict=False)
        if f"%{name}.{axis}" in op.attrs["text"]
    }
    try:
        with np.errstate(all="ignore"):
            return _evaluate(
                op, [np.atleast_1d(x) for x in np.broadcast_arrays(*operands)], special
            )
    except UnsupportedError as error:
        raise refusal("run", error, op) from None


def refusal(phase: Phase, error: UnsupportedError, op: Op) -> KernelError:
    message = f"the inline PTX {error} cannot run on the CPU"
    hint = "run it on a GPU, or write it with the language's own operations"
    return KernelError(phase, "unsupported", message, op.location, hint=hint)


def tied_inputs(op: Op, outputs: int, inputs: int) -> dict[str, str]:
    """Checks the number of constraints, and gives each input that shares an output's register."""
    constraints = [word.strip() for word in op.attrs["constraints"].split(",") if word.strip()]
    constraints = [word for word in constraints if not word.startswith("~")]
    if outputs + inputs != len(constraints):
        needed = f"{outputs} outputs and {inputs} inputs"
        raise UnsupportedError(f"with {len(constraints)} constraints for {needed}")
    return {f"${n}": f"${word}" for n, word in enumerate(constraints) if word.isdigit()}


def _evaluate(op: Op, operands: list[Array], special: dict[str, Array]) -> list[Array]:
    pack = op.attrs["pack"]
    *outer, length = np.broadcast_shapes((1,), *(x.shape for x in (*operands, *special.values())))
    dtypes = [numpy_dtype(result.type.element) for result in op.results]
    outputs = sum(-(-pack // per_register(dtype, pack)) for dtype in dtypes)
    inputs = [word for operand in operands for word in _packed(operand, pack)]
    registers = _Registers({f"${n}": np.zeros(1, np.uint64) for n in range(outputs)} | special)
    registers.aliases = tied_inputs(op, outputs, len(inputs))
    for number, word in enumerate(inputs, outputs):
        registers.words[registers.aliases.get(f"${number}", f"${number}")] = word
    for instruction in parse(op.attrs["text"]):
        registers.execute(instruction)
    groups = (*outer, -(-length // pack))
    words = (np.broadcast_to(registers.words[f"${n}"], groups) for n in range(outputs))
    return [_unpacked(words, dtype, pack)[..., :length] for dtype in dtypes]


def per_register(dtype: np.dtype[np.generic], pack: int) -> int:
    """Elements narrower than 32 bits share a register."""
    return min(pack, max(1, 4 // dtype.itemsize))


def _packed(array: Array, pack: int) -> list[Array]:
    padding = [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % pack)]
    groups = np.pad(bits_of(array), padding).reshape(*array.shape[:-1], -1, pack)
    step = per_register(array.dtype, pack)
    return [_joined(groups[..., first : first + step]) for first in range(0, pack, step)]


def _unpacked(words: Iterator[Array], dtype: np.dtype[np.generic], pack: int) -> Array:
    step = per_register(dtype, pack)
    lanes = [_lanes(next(words), dtype, step) for _ in range(0, pack, step)]
    groups = np.concatenate(lanes, -1)[..., :pack]
    return groups.reshape(*groups.shape[:-2], -1)


def _joined(lanes: Array) -> Array:
    """The last axis as one register, first lane lowest."""
    if lanes.shape[-1] == 1 and lanes.dtype.kind == "i":
        return lanes[..., 0].astype(np.uint64)  # a wider register gets the sign
    shifts = np.arange(lanes.shape[-1], dtype=np.uint64) * (8 * lanes.dtype.itemsize)
    return np.asarray(np.bitwise_or.reduce(bits_of(lanes).astype(np.uint64) << shifts, axis=-1))


def _lanes(word: Array, dtype: np.dtype[np.generic], count: int) -> Array:
    shifts = np.arange(count, dtype=np.uint64) * (8 * dtype.itemsize)
    lanes = (word[..., None] >> shifts).astype(f"u{dtype.itemsize}")
    return np.asarray(lanes != 0) if dtype.kind == "b" else lanes.view(dtype)


class _Registers:
    """Every register holds 64 bits per group of elements."""

    def __init__(self, words: dict[str, Array]) -> None:
        self.words = words
        self.aliases: dict[str, str] = {}

    def execute(self, instruction: Instruction) -> None:
        guard, opcode, operands = instruction
        if opcode.split(".")[0] in WITHOUT_EFFECT:
            return
        function, types = meaning(opcode)
        sources = [
            self._read(operand, types[min(position, len(types) - 1)])
            for position, operand in enumerate(operands[1:])
        ]
        try:
            result = np.asarray(function(*sources))
        except (TypeError, ValueError):
            raise UnsupportedError(f"instruction `{opcode}` with these operands") from None
        target, word = operands[0], _joined(result)
        if isinstance(target, str):
            written = {target: word}
        else:
            parts = _lanes(word, np.dtype(f"u{result.itemsize // len(target)}"), len(target))
            written = {name: parts[..., i].astype(np.uint64) for i, name in enumerate(target)}
        active = self._read(guard, TYPES["pred"])[..., 0] if guard else True
        for name, word in written.items():
            name = self.aliases.get(name, name)
            self.words[name] = np.where(active, word, self.words.get(name, np.uint64(0)))

    def _read(self, operand: str | tuple[str, ...], type: PtxType) -> Array:
        if isinstance(operand, tuple):
            part = PtxType(SCALARS[f"u{max(8, type.scalar.bits * type.lanes // len(operand))}"])
            parts = np.broadcast_arrays(*(self._read(name, part) for name in operand))
            word = _joined(np.concatenate(parts, -1))
        elif operand.startswith("!") and type.scalar is I1:
            return ~self._read(operand[1:], type)
        elif (name := self.aliases.get(operand, operand)) in self.words:
            word = self.words[name]
        else:
            word = immediate(operand, type)
        return _lanes(word, numpy_dtype(type.scalar), type.lanes)


def immediate(text: str, type: PtxType) -> Array:
    if match := _INTEGER.fullmatch(text):
        digits = match[2]
        number = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
        return np.array([(-number if match[1] else number) % 2**64], np.uint64)
    if match := _FLOAT_BITS.fullmatch(text):
        word = np.array([int(match[1] or match[2], 16)], np.uint64)
        value = _lanes(word, numpy_dtype(F32 if match[1] else F64), 1)
    elif _DECIMAL.fullmatch(text):
        value = np.array([[float(text)]])
    else:
        raise UnsupportedError(f"operand `{text}`")
    wanted = type.scalar if type.scalar.kind == "float" else F64 if type.scalar.bits == 64 else F32
    return _joined(cast(value, wanted))

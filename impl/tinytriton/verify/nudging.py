"""Rewrites tile IR so that each op that may round differently errs by about as much as it may.

The rewritten kernel takes one more argument, a seed. Its errors are a hash of the seed and of the
values, so what one op makes of equal values stays equal. Two loose ops err independently, even
where their results are equal: a shared error would cancel in their difference.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from typing import Any

import tinytriton.language as tl
from tinytriton.frontend import statements
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.types import F32, F64, I32, Type
from tinytriton.language.dtypes import from_element
from tinytriton.language.tiles import tensor
from tinytriton.language.tracing import Trace
from tinytriton.options import Options
from tinytriton.verify.rounding import UNITS, Rounding, is_float, tile_ops

_FP8_DOT_UNIT = 2.0**-13  # dot.fp8
_TF32_UNIT = 2.0**-10
_ATOMIC_UNIT = 2.0**-13  # the rounding of a million additions in f32


def nudged(kernel: Kernel, options: Options) -> Kernel:
    kernel = kernel.clone()
    kernel.body.args.append(Value(Type(I32), name="seed"))
    kernel.divisors += (1,)
    nudger = _Nudger(kernel, options)
    with nudger.trace.active():
        nudger.visit(kernel.body)
    return kernel


class _Nudger:
    def __init__(self, kernel: Kernel, options: Options) -> None:
        self.trace = Trace(kernel.body, options, statements.call)
        self._rounding = Rounding(kernel, options.enable_fp_fusion)
        self._seed = _tensor(kernel.body.args[-1])
        self._salts, self._salt = itertools.count(1), 0
        self._replaced: dict[Value, Value] = {}
        self._users: dict[Value, set[str]] = defaultdict(set)
        ops = tile_ops(kernel)
        for op in ops:
            for value in op.operands:
                self._users[value].add(op.name)
        self._may_reorder = not any("%ctaid" in op.attrs.get("text", "") for op in ops)

    def visit(self, block: Block) -> None:
        ops, block.ops = block.ops, []
        for op in ops:
            if op.name in ("reduce", "scan"):
                op.regions[0].substitute(self._replaced)
            else:
                for region in op.regions:
                    self.visit(region)
            self.trace.block, self.trace.location, self.trace.size = block, op.location, 0
            # These two ask about the operands that the analysis saw.
            units, depth = self._operand_units(op), None
            if op in self._rounding.loose and op.name in ("add", "sub"):
                depth = self._rounding.fused_depth(op)
            op.operands = [self._replaced.get(value, value) for value in op.operands]
            is_loose = op in self._rounding.loose
            twin = op.clone({}) if is_loose and op.name == "scan" else None
            self._append(op, units, is_loose)
            results = op.results
            if twin:
                self._append(twin, units, is_loose)
                results = self._interleaved(op, twin)
            for old, result in zip(op.results, results, strict=True):
                self._replaced[old] = self._result(op, result, depth)

    def _append(self, op: Op, units: dict[int, float], is_loose: bool) -> None:
        self._salt = next(self._salts) if is_loose else 0
        for at, unit in units.items():
            op.operands[at] = self._scaled(op.operands[at], unit, drifts=op.name == "atomic")
        self.trace.block.ops.append(op)

    def _interleaved(self, scan: Op, twin: Op) -> list[Value]:
        """Each place takes the result of either, since each may sum its terms in its own order."""
        shape, axis = scan.results[0].type.shape, scan.attrs["axis"]
        along_axis = [size if at == axis else 1 for at, size in enumerate(shape)]
        takes_twin = self._random(tl.reshape(tl.arange(0, shape[axis]), along_axis)) > 0
        pairs = zip(twin.results, scan.results, strict=True)
        return [_handle(tl.where(takes_twin, _tensor(x), _tensor(y))) for x, y in pairs]

    def _operand_units(self, op: Op) -> dict[int, float]:
        """By what share of itself to move which operand."""
        inexact = [value in self._rounding.inexact for value in op.operands]
        if op.name == "dot" and op.attrs.get("precision") == "tf32":
            return {at: _TF32_UNIT for at in (0, 1) if inexact[at]}
        if op.name == "cast" and inexact[0] and self._rounds_to_16_bits(op):
            # The slightest change may tip this rounding. Tipping it every time saves many runs.
            return {0: _unit(op.result)}
        if op not in self._rounding.loose:
            return {}
        if op.name in ("reduce", "scan"):  # any order gives the exact result of nearby inputs
            return {at: _levels(op) * _unit(x) for at, x in enumerate(op.operands) if is_float(x)}
        return {1: max(_ATOMIC_UNIT, 4 * _unit(op.result))} if op.name == "atomic" else {}

    def _rounds_to_16_bits(self, cast: Op) -> bool:
        """And goes on computing: a result that is only stored is allowed its last place anyway."""
        [source], target = cast.operands, cast.result
        narrows = is_float(source) and is_float(target) and _unit(source) < _unit(target)
        return narrows and target.type.element.bits == 16 and self._users[target] != {"store"}

    def _result(self, op: Op, result: Value, depth: int | None) -> Value:
        if op.name == "program_id" and self._may_reorder:  # shows up programs that race
            backwards = tl.num_programs(op.attrs["axis"]) - 1 - _tensor(result)
            return _handle(tl.where(self._seed & 1, backwards, _tensor(result)))
        if op not in self._rounding.loose or not is_float(result) or op.name == "atomic":
            return result
        if op.name == "dot":
            return self._dot(op)
        if depth is not None:
            return self._fused_sum(op, depth)
        return self._scaled(result, _unit(result) * (1 if op.name == "div_approx" else _levels(op)))

    def _dot(self, op: Op) -> Value:
        """Errors of either sign grow as the root of the depth, and truncation as the depth."""
        (a, b, acc), result = map(_tensor, op.operands), _tensor(op.result)
        operands = tl.abs(a), tl.abs(b), tl.zeros(acc.shape, acc.dtype)
        size = _tensor(self.trace.value("dot", map(_handle, operands), op.result.type, **op.attrs))
        depth, unit = a.shape[-1], _FP8_DOT_UNIT if a.dtype.is_fp8() else _unit(op.result)
        size_in_all = size + tl.abs(acc)
        scatter = math.sqrt(depth) * size_in_all * self._random(result + size_in_all)
        # Each product is cut toward zero, and so is the sum, once per instruction.
        cuts = tl.abs(result) * ((result - acc) / size) + result * (1 / 64)
        error = (scatter + cuts * (depth * self._random())) * unit
        if op.attrs.get("half"):  # each instruction rounds its partial sum to f16
            partial = tl.abs(result) + tl.abs(acc) + size / math.sqrt(depth)
            error += partial * self._random(result) * (math.sqrt(depth / 16) * UNITS["f16"])
        return _plus(op.result, error)

    def _fused_sum(self, op: Op, depth: int) -> Value:
        left, right = map(_wide, op.operands)
        error = (tl.abs(left) + tl.abs(right)) * self._random(left, right)
        if depth:  # the other term may become a dot's accumulator
            error += _wide(op.result) * (depth / 8 * self._random())
        return _plus(op.result, error * _unit(op.result))

    def _scaled(self, value: Value, unit: float, drifts: bool = False) -> Value:
        share = self._random(x := _wide(value))
        return _plus(value, x * unit * (share + self._random() if drifts else share))

    def _random(self, *keys: tensor) -> Any:
        """A half to one, of either sign. Without keys, it is the same throughout a run."""
        mixed = self._seed.to(tl.uint32)
        if keys:
            mixed ^= self._salt * 0x9E3779B1 % 2**31
        for key in keys:
            mixed = (mixed ^ key.to(tl.float32).to(tl.uint32, bitcast=True)) * 0x2C1B3C6D
            mixed ^= mixed >> 15
        mixed *= 0x297A2D39
        return ((mixed & 0x807FFFFF) | 0x3F000000).to(tl.float32, bitcast=True)


def _plus(value: Value, error: Any) -> Value:
    """Infinities and NaN stay as they are."""
    moved = _wide(value) + tl.where(tl.abs(error) < math.inf, error, 0.0)
    return _handle(moved.to(from_element(value.type.element)))


def _levels(op: Op) -> float:
    return max(1, math.log2(op.operands[0].type.shape[op.attrs["axis"]]))


def _unit(value: Value) -> float:
    return UNITS[value.type.element.name]


def _tensor(value: Value) -> Any:
    return tensor(value, from_element(value.type.element))


def _wide(value: Value) -> Any:
    return _tensor(value) if value.type.element in (F32, F64) else _tensor(value).to(tl.float32)


def _handle(tile: tensor) -> Value:
    return tile.handle

"""Measures how far two arrays are apart, with kernels that run where the arrays are."""

# A kernel's annotations are the language's types, which mypy cannot read.
# mypy: disable-error-code="valid-type, attr-defined, operator"

import struct
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import tinytriton.language as tl
from tinytriton import settings
from tinytriton.ir.types import F32, F64, I64, U8, U64, Element
from tinytriton.language.dtypes import from_element
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.launch import Plannable
from tinytriton.verify.copies import Region, Workspace, launch_instead
from tinytriton.verify.rounding import UNITS

# An element may be this many times as far from the reference as any nudged run has put it.
FACTOR = 4.0

# Below these, a float's last place stops shrinking, or the hardware may flush it to zero.
_LEAST = {"f8e5": 2.0**-14, "f8e4": 2.0**-6, "f16": 2.0**-14, "f64": 2.0**-970}
_LEAST |= {"bf16": 2.0**-119, "f32": 2.0**-106}
_INDEX_BITS = 40
_GPU_BLOCK, _HOST_BLOCK = 1024, 8192


class Tally(NamedTuple):
    unequal: int
    wrong: int  # beyond what is allowed
    first: int  # the indices of wrong elements
    last: int
    worst: int
    ratio: float  # the largest of a distance to what is allowed


@Plannable
def _distance(a: Any, b: Any, wide: tl.constexpr) -> Any:
    """Infinite between a number and NaN."""
    if a.dtype.is_floating():
        a, b = a.to(wide), b.to(wide)
        apart = tl.abs(a - b)
        apart = tl.where(apart == apart, apart, float("inf"))
        apart = tl.where((a == b) | ((a != a) & (b != b)), 0.0, apart)
    else:
        apart = (tl.maximum(a, b).to(tl.uint64) - tl.minimum(a, b).to(tl.uint64)).to(wide)
    return apart


@partial(Plannable, do_not_specialize=range(4))
def _widen(sample: Any, reference: Any, spread: Any, count: tl.int64, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(sample + at, at < count), tl.load(reference + at, at < count)
    apart = _distance(a, b, spread.dtype.element_ty)
    tl.store(spread + at, tl.maximum(tl.load(spread + at, at < count), apart), at < count)


@partial(Plannable, do_not_specialize=range(9))
def _count(
    got: Any,
    reference: Any,
    spread: Any,
    tally: Any,
    count: tl.int64,
    spread_count: tl.int64,
    unit: tl.float64,
    least: tl.float64,
    factor: float,
    BLOCK: tl.constexpr,
    INDEX_BITS: tl.constexpr,
) -> None:
    wide: tl.constexpr = spread.dtype.element_ty
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(got + at, at < count, 0.0), tl.load(reference + at, at < count, 0.0)
    apart = _distance(a, b, wide)
    unequal = tl.sum(apart > 0)
    if unequal:
        size = tl.maximum(tl.abs(b.to(wide)), least.to(wide))
        allowed = tl.where(size < float("inf"), size * unit.to(wide), 0.0)
        allowed += factor * tl.load(spread + at, at < spread_count, 0.0)
        wrong = apart > allowed
        ratio = (apart / allowed).to(tl.float32)
        ratio = tl.where(ratio == ratio, ratio, 0.0).to(tl.int32, bitcast=True)
        ranked = (ratio >> INDEX_BITS - 32).to(tl.int64) << INDEX_BITS | at
        tl.atomic_add(tally, unequal.to(tl.int64), sem="relaxed")
        tl.atomic_add(tally + 1, tl.sum(wrong).to(tl.int64), sem="relaxed")
        tl.atomic_max(tally + 2, tl.max(tl.where(wrong, count - at, 0)), sem="relaxed")
        tl.atomic_max(tally + 3, tl.max(tl.where(wrong, at, 0)), sem="relaxed")
        tl.atomic_max(tally + 4, tl.max(ranked), sem="relaxed")


class Gauge:
    """Compares arrays with a reference, by a tolerance per element that nudged runs widen."""

    def __init__(self, reference: Array, inexact: bool, workspace: Workspace) -> None:
        self._element = reference.element
        self._element = {"bool": U8, "pointer": U64}.get(self._element.kind, self._element)
        self._reference, self._workspace = reference, workspace
        self._unit = UNITS.get(self._element.name, 0.0) * inexact
        self._wide = F64 if self._element is F64 else F32
        self._tally = workspace.allocate(reference.device, 5 * I64.bytes)
        self._spread: Region | None = None
        self.count = (reference.high - reference.low) // self._element.bytes

    def widen(self, sample: Array) -> None:
        if self._spread is None:
            self._spread = self._workspace.allocate(sample.device, self.count * self._wide.bytes)
            self._spread.clear()
        self._launch(_widen, sample, self._spread, self.count)

    def measure(self, got: Array) -> Tally:
        self._tally.clear()
        spread, spread_count = (self._spread, self.count) if self._spread else (self._tally, 0)
        numbers = self.count, spread_count, self._unit, _LEAST.get(self._element.name, 0.0), FACTOR
        self._launch(
            _count, got, spread, _array(self._tally, I64), *numbers, INDEX_BITS=_INDEX_BITS
        )
        unequal, wrong, from_end, last, ranked = self._tally.read().view(np.int64).tolist()
        top, worst = divmod(ranked, 1 << _INDEX_BITS)
        [ratio] = struct.unpack("f", struct.pack("I", top << _INDEX_BITS - 32))
        return Tally(unequal, wrong, self.count - from_end, last, worst, ratio)

    def _launch(
        self, kernel: Any, array: Array, spread: Region, *rest: Any, **constants: int
    ) -> None:
        pair = (Region(x.device, x.low, x.high - x.low) for x in (array, self._reference))
        values = [*(_array(x, self._element) for x in pair), _array(spread, self._wide), *rest]
        types = [from_element(x.element) if type(x) is Array else x for x in values]
        backend, block = (
            ("interpreter", _HOST_BLOCK) if array.device is None else ("cuda", _GPU_BLOCK)
        )
        with settings.configure(backend=backend, disable="all"):
            call = kernel.plan(*types, BLOCK=block, **constants)
        call.device = array.device
        launch_instead(call, call.kernel, (-(-self.count // block), 1, 1), values)


def _array(region: Region, element: Element) -> Array:
    return Array(element, region.low, region.low, region.low + region.size, region.device)

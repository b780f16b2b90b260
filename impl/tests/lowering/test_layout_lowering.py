"""Conversions, reductions and scans between random layouts, run on the simulator."""

import random

import numpy as np
import pytest

from tinytriton.interpreter.memory import HostPointer
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel
from tinytriton.ir.types import I1, I8, I16, I32, I64, Pointer, Type
from tinytriton.layout.accesses import Pattern
from tinytriton.layout.linear import Layout, blocked, log2, renaming
from tinytriton.layout.shared import SharedLayout
from tinytriton.layout.transfers import plan_transfer, scratch_offsets
from tinytriton.numerics import numpy_dtype
from tinytriton.options import DEFAULT_TARGETS, Context, Options
from tinytriton.pipeline import LOWERING, run_passes
from tinytriton.simulator.run import simulate


def random_layout(rng, size, warps):
    """Some threads hold copies, and runs of neighbouring bits often stay together."""
    bits = [1 << position for position in range(log2(size))]
    for _ in range(rng.choice([0, 1, 3, 20]) if bits else 0):
        bits.insert(rng.randrange(len(bits)), bits.pop(rng.randrange(len(bits))))
    first = [bits.pop(0) for _ in range(min(len(bits), rng.randrange(4)))]
    threads = [bits.pop(0) if bits and rng.random() < 0.9 else 0 for _ in range(5 + log2(warps))]
    return Layout((*first, *bits), tuple(threads[:5]), tuple(threads[5:]))


class Program:
    """Loads a tile in one layout, and stores whatever the test makes of it."""

    def __init__(self, seed, element):
        self.rng = rng = random.Random(seed)
        self.warps = rng.choice([1, 2, 4, 8])
        self.shape = (1 << rng.randrange(7), 1 << rng.randrange(7))
        disabled = frozenset(name for name in ("shuffle", "swizzle") if rng.random() < 0.2)
        target = rng.choice(list(DEFAULT_TARGETS.values()))
        self.context = Context(Options(target, self.warps, disabled=disabled))
        self.builder = Builder(Block([Type(Pointer(element))] * 2))
        self.data = np.random.default_rng(seed).integers(-99, 99, self.shape)
        self.data = self.data.astype(numpy_dtype(element))
        type = Type(element, self.shape, self.layout())
        pointers, mask, attrs = self.access(0, type)
        other = self.builder.const(0, type)
        self.tile = self.builder.value("load", [pointers, mask, other], type, **attrs)

    def layout(self):
        return random_layout(self.rng, self.data.size, self.warps)

    def access(self, parameter, type):
        builder, base = self.builder, self.builder.block.args[parameter]
        pointers = builder.value("broadcast", [base], type.of(base.type.element))
        offsets = builder.value("arange", (), type.of(I32), start=0)
        pointers = builder.value("addptr", [pointers, offsets], pointers.type)
        return pointers, builder.const(True, type.of(I1)), {"pattern": Pattern(0, 1, 1, 1)}

    def convert(self, tile, layout):
        return self.builder.value("convert", [tile], Type(tile.type.element, self.shape, layout))

    def result(self, tile):
        pointers, mask, attrs = self.access(1, tile.type)
        self.builder.op("store", [pointers, tile, mask], **attrs)
        self.builder.op("yield")
        kernel = Kernel("test", self.builder.block, (1, 1))
        run_passes(LOWERING, kernel, self.context)
        out = np.zeros(tile.type.shape, self.data.dtype)
        spans = [(a.ctypes.data, a.ctypes.data + a.nbytes) for a in (self.data, out)]
        simulate(kernel, (1,), [HostPointer("x", low, low, high) for low, high in spans])
        return out

    def combiner(self, name):
        with self.builder.inside(Block([Type(self.tile.type.element)] * 2)) as region:
            left, right = region.args
            if name == "add":
                self.builder.op("yield", [self.builder.value("add", region.args, left.type)])
            else:  # the last positive element, which is associative but not commutative
                is_positive = self.builder.value(
                    "gt", [right, self.builder.const(0, left.type)], Type(I1)
                )
                chosen = self.builder.value("select", [is_positive, right, left], left.type)
                self.builder.op("yield", [chosen])
        return region


@pytest.mark.parametrize("element", [I8, I16, I32, I64], ids=str)
def test_a_conversion_keeps_every_element(element):
    for seed in range(60):
        program = Program(seed, element)
        moved = program.result(program.convert(program.tile, program.layout()))
        np.testing.assert_array_equal(moved, program.data, f"seed {seed}")


@pytest.mark.parametrize("element", [I8, I16, I32], ids=str)
def test_a_tile_comes_back_from_shared_memory(element):
    for seed in range(40):
        program = Program(seed, element)
        shared = SharedLayout.along(program.shape, element.bytes, seed % 2, swizzle=seed % 5 > 0)
        back = program.convert(program.convert(program.tile, shared), program.layout())
        np.testing.assert_array_equal(program.result(back), program.data, f"seed {seed}")


@pytest.mark.parametrize("axis", [0, 1])
def test_a_reduction_holds_in_any_layout(axis):
    for seed in range(50):
        program = Program(seed, I32)
        shape = (program.shape[1 - axis],)
        layout = program.tile.type.layout.renamed(renaming(program.shape, shape, [(1 - axis, 0)]))
        types, regions = [Type(I32, shape, layout)], [program.combiner("add")]
        total = program.builder.op("reduce", [program.tile], types, regions, axis=axis).result
        np.testing.assert_array_equal(program.result(total), program.data.sum(axis), f"seed {seed}")


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", ["add", "last"])
def test_a_scan_holds_in_any_layout(name, reverse):
    last = np.frompyfunc(lambda left, right: right if right > 0 else left, 2, 1)
    for seed in range(40):
        program, axis = Program(seed, I32), seed % 2
        if name == "last":
            program.data[program.data < 70] = 0
        tile, regions = program.tile, [program.combiner(name)]
        scan = program.builder.op("scan", [tile], [tile.type], regions, axis=axis, reverse=reverse)
        flip = (lambda a, axis=axis: np.flip(a, axis)) if reverse else (lambda a: a)
        expected = flip((np.add if name == "add" else last).accumulate(flip(program.data), axis))
        np.testing.assert_array_equal(program.result(scan.result), expected, f"seed {seed}")


def test_a_transpose_of_halves_is_free_of_bank_conflicts():
    source, target = (blocked((64, 64), 4, axis, 8) for axis in (1, 0))
    offsets = scratch_offsets(source, target, 2, True, True)
    for layout in (source, target):
        plan = plan_transfer(layout, offsets, 2, matrices=True)
        passes = plan.matrices or max(1, plan.width // 4)
        assert plan.cost(offsets) == (1 + passes) << len(plan.repeats)

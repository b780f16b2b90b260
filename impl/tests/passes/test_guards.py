"""Wherever a guard holds, its box is the load's pointers and mask, or its mask is all true."""

import random

import numpy as np
import pytest
from pass_support import CLEAN_UP, Launch
from test_boxes import HALVES, assert_equivalent, function_of

import tinytriton.language as tl
from tinytriton.analysis.affine import NotAffineError, not_negative
from tinytriton.analysis.guards import GuardedForms, as_guards
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block
from tinytriton.ir.tensor_maps import UnqualifiedError
from tinytriton.passes.boxes import Box, apply_boxes, match_boxes
from tinytriton.passes.dce import eliminate_dead
from tinytriton.passes.scalars import ScalarBuilder


def random_launch(rng):
    """Two loops, which carry a scalar, rows and pointers, around a load whose place is loaded."""

    def scalar(*loops):
        loaded = [f"tl.load(table + {at})" for at in ("p", "7", *loops, *loops)]
        plain = rng.choice(["0", "1", "p", "first", "total", *loops, *loaded, *loaded])
        form = rng.choice(["{}"] * 6 + ["({} // 2)", "min({}, 2)", "(3 - {})", "({} * first)"])
        return form.format(plain)

    def advances(indent, *loops):
        amount = scalar(*loops)
        options = [f"total += {amount}", f"total = {amount}", f"rows += {amount} * 16"]
        options += [f"at += {amount} * 32", f"at += {amount} * stride", "at += 32", "rows += 16"]
        options += [f"rows += tl.where(i + {amount} * 16 >= {scalar(*loops)}, 16, 0)"]
        options += [f"for _ in range(min({amount}, 3)):\n{indent}    {rng.choice(options)}"]
        options += [f"if {scalar(*loops)} > 1:\n{indent}    {rng.choice(options[:-1])}"]
        return [indent + rng.choice(options) for _ in range(rng.choice([0, 0, 1, 1, 2]))]

    wide, both = rng.choice(["", "", ".to(tl.int64)", ".to(tl.uint32)"]), ("g", "k")
    row = rng.choice(["r", "r", "r", "r % 64", f"tl.minimum(r, {scalar(*both)} + 40)"])
    tests = [f"r < {scalar(*both)} * 16", "r < 90", f"r >= {scalar(*both)}", "j < 24", "j >= 0"]
    lines = [
        "p, first, total = tl.program_id(0), tl.load(table + 6), 0",
        "i, j = tl.arange(0, 16)[:, None], tl.arange(0, 32)[None, :]",
        "rows, at = i, x + j",
        f"for g in range({rng.choice(['3', 'p, 4', 'min(first, 3)'])}):",
        *advances("    ", "g"),
        f"    for k in range({rng.choice(['3', '4, 0, -2', 'g, min(first, 3) + 2'])}):",
        *advances("        ", *both),
        f"        r = ({scalar(*both)} * 16 + rows){wide}",
        f"        tl.load(at + {row} * stride, mask=({rng.choice(tests)}) & ({rng.choice(tests)}))",
        *advances("        ", *both),
        *advances("    ", "g"),
    ]
    function = function_of(lambda x, table, stride: tl, lines)  # the body needs `tl` in scope
    numbers = [0, 1, 2, 3, 5] * 4 + [-1, 2**27, -(2**31)]
    table = np.array([rng.choice(numbers) for _ in range(8)], np.int32)
    launch = Launch(function, (2,), x=HALVES, table=table, stride=80).apply(*CLEAN_UP[:-1])
    (load,) = (op for op in launch.ops("load") if op.result.type.shape)
    return launch, load


def run_with_check(launch, load, guard, check):
    """The load gives way to assertions, which run where the guard holds."""
    (block,) = (block for block in launch.kernel.body.blocks() if load in block.ops)
    builder = Builder(Block(), load.location)
    with builder.inside(Block()) as holds:
        check(builder)
        builder.op("yield")
    with builder.inside(Block()) as fails:
        builder.op("yield")
    builder.op("if", [guard], (), [holds, fails])
    block.ops[block.ops.index(load) : block.ops.index(load) + 1] = builder.block.ops
    launch.apply(eliminate_dead).run(claims=False)


def checks_box(launch, load):
    box = match_boxes(launch.kernel, [load], with_guards=True)[load]
    if not (isinstance(box, Box) and box.guards):
        return False
    try:
        shape = box.array.resolve(launch.arguments, launch.grid)
    except UnqualifiedError:
        return False
    apply_boxes(launch.kernel, {load: box})
    pointers, mask, is_box, *coordinates = load.operands
    place = launch.kernel.body.args[0], box.array.axes, shape, coordinates
    run_with_check(launch, load, is_box, lambda b: assert_equivalent(b, *place, pointers, mask))
    return True


def checks_mask(launch, load):
    forms, mask = GuardedForms(launch.kernel, every=True), load.operands[1]
    try:
        form = forms.of(mask)
        guards, assumed = as_guards([*form.conditions, *(not_negative(x, "") for x in form.limits)])
    except NotAffineError:
        return False
    if assumed:
        return False
    scalars = ScalarBuilder(launch.kernel, forms.values)
    (is_whole,) = [scalars.test(guards) for _ in scalars.visit([load])]
    run_with_check(launch, load, is_whole, lambda b: b.op("assert", [mask], message="cut"))
    return True


@pytest.mark.parametrize("checks", [checks_box, checks_mask])
def test_no_guard_passes_a_tile_that_it_should_not(checks):
    rng = random.Random(0)
    assert sum(checks(*random_launch(rng)) for _ in range(200)) > 50

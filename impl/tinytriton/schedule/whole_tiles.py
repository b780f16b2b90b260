"""Branches around a `where` on indices in the tiles where it keeps every element.

    %m = ge %rows, %columns                 %t = if <the least row >= the greatest column> {
    %t = select %m, %s, %fill       ->        yield %s
                                            } {
                                              %m = ge %rows, %columns
                                              yield <select %m, %s, %fill>
                                            }

A causal or a length mask cuts few of a loop's tiles, and costs as much as the softmax beside it.
This pass is last, so that the others see a loop without branches.
"""

from __future__ import annotations

from tinytriton.analysis.affine import NotAffineError, not_negative
from tinytriton.analysis.flow import holds_dot
from tinytriton.analysis.guards import Guard, GuardedForms, as_guards
from tinytriton.analysis.polynomials import is_index
from tinytriton.ir.builder import Builder
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.views import Loop
from tinytriton.options import Context
from tinytriton.passes.dce import remove_unused
from tinytriton.passes.emit import copy_tiles
from tinytriton.passes.scalars import ScalarBuilder

MIN_REGISTERS = 16  # of the tile; a smaller one is not worth a branch


def skip_masks(kernel: Kernel, context: Context) -> None:
    loops = [op for op in kernel.body.walk() if op.name == "for" and holds_dot(op)]
    bodies = [Loop(op).body for op in loops if not op.attrs.get("over_programs")]
    selects = [op for body in bodies for op in body.ops if _is_large_select(op)]
    if not selects:
        return
    forms = GuardedForms(kernel, every=True)
    guards = {op: found for op in selects if (found := _guards(op, forms))}
    emitter = ScalarBuilder(kernel, forms.values)
    for op in emitter.visit(guards):
        _branch(op, emitter.test(guards[op]))
        context.applied("skip-masks", op.location, "a tile that the mask keeps whole skips it")
    if guards:
        remove_unused(kernel.body)


def _is_large_select(op: Op) -> bool:
    if op.name != "select" or op.result.type.element.kind != "float" or not op.result.type.shape:
        return False
    return bool(op.result.type.layout.count >= MIN_REGISTERS)


def _guards(select: Op, forms: GuardedForms) -> list[Guard]:
    """Under which its mask is all true. None are given for one that never changes."""
    try:
        mask = forms.of(select.operands[0])
        limits = [not_negative(limit, "") for limit in mask.limits]
        guards, assumed = as_guards([*mask.conditions, *limits])
    except NotAffineError:
        return []
    changes = all(not all(map(is_index, limit.atoms())) for limit in mask.limits)
    return guards if changes and not assumed else []


def _branch(select: Op, is_whole: Value) -> None:
    (mask, kept, other), whole, cut = select.operands, Block(), Block()
    Builder(whole, select.location).op("yield", [kept])
    builder = Builder(cut, select.location)
    [mask] = copy_tiles(builder, [mask])
    builder.op("yield", [builder.value("select", [mask, kept, other], kept.type)])
    select.name, select.operands, select.regions = "if", [is_whole], [whole, cut]

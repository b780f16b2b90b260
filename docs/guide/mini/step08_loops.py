"""Step 8: loops, the values that they carry, and moving work out of them."""

from __future__ import annotations

import ast

from .ir import I32, PURE, KernelError, Op
from .language import as_op, require
from .lowering import Layout, Lowering, Registers, rule
from .step01_instructions import STATEMENTS, Frontend, expression, statements

_FORM = "a loop must be `for NAME in range(...)`, with one to three arguments"


def loop_body(front: Frontend, loop: Op, counter: str, body: list[ast.stmt]) -> None:
    """Fill in `loop.carried` and `loop.body`, and leave `front.names` right for what follows."""
    # BEGIN ANSWER
    carried = {}
    for name in assigned_names(body):
        if name in front.names:
            initial = as_op(front, front.names[name])
            carried[name] = Op("carry", [initial], initial.type)
    loop.carried = list(carried.values())
    after = front.names | carried
    front.names = after | {counter: loop}
    with front.inside(loop.body):
        statements(front, body)
        for name, carry in carried.items():
            following = as_op(front, front.names[name], like=carry)
            if following.type != carry.type:
                raise KernelError(f"`{name}` changes from {carry.type} to {following.type}")
            carry.args.append(following)
    front.names = after
    # END ANSWER


def hoist(ops: list[Op]) -> list[Op]:
    """`ops`, with whatever is the same in every turn of a loop moved to just before that loop."""
    # BEGIN ANSWER
    result = []
    for op in ops:
        if op.name == "for":
            varying, staying = {op, *op.carried}, []
            for inner in hoist(op.body):
                if inner.name in PURE and varying.isdisjoint(inner.args):
                    result.append(inner)
                else:
                    varying.update([inner, *inner.carried])
                    staying.append(inner)
            op.body = staying
        result.append(op)
    return result
    # END ANSWER


def assigned_names(body: list[ast.stmt]) -> list[str]:
    """Each name that these statements assign to, once."""
    names = [node for each in body for node in ast.walk(each) if isinstance(node, ast.Name)]
    return sorted({name.id for name in names if isinstance(name.ctx, ast.Store)})


def for_statement(front: Frontend, node: ast.For) -> None:
    match node:
        case ast.For(ast.Name(counter), ast.Call(ast.Name("range"), args, []), body, []):
            require(1 <= len(args) <= 3, _FORM)
            require(counter not in front.names, f"the counter `{counter}` needs a name of its own")
            given = [expression(front, arg) for arg in args]
        case _:
            raise KernelError(_FORM)
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    require(isinstance(step, int) and step > 0, "a loop's step must be a positive constexpr")
    loop = Op("for", [as_op(front, start), as_op(front, stop)], I32, step)
    require(all(arg.type == I32 for arg in loop.args), "a loop's bounds must be i32 scalars")
    loop_body(front, loop, counter, body)
    front.ops.append(loop)


STATEMENTS[ast.For] = for_statement


@rule("for")
def lower_loop(low: Lowering, op: Op, layout: Layout) -> Registers:
    """A carried tile becomes one carried scalar for each register."""
    loop = Op("for", [low.scalar(arg) for arg in op.args], I32, op.attr)
    low.made[op][layout] = {0: loop}
    carried = {}
    for tile in op.carried:
        initial = low.registers(tile.args[0], low.layouts[tile])
        carried[tile] = {offset: Op("carry", [x], x.type) for offset, x in initial.items()}
        low.made[tile], low.home[tile] = {low.layouts[tile]: carried[tile]}, loop.body
        loop.carried += carried[tile].values()
    with low.inside(loop.body):
        low.lower(op.body)
        for tile, registers in carried.items():
            for offset, following in low.registers(tile.args[1], low.layouts[tile]).items():
                registers[offset].args.append(following)
    for tile, registers in carried.items():  # what was made of them in the loop stays there
        low.made[tile], low.home[tile] = {low.layouts[tile]: registers}, low.ops
    low.ops.append(loop)
    return {0: loop}

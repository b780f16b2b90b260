"""Turns tile IR with layouts into the program of one thread."""

from __future__ import annotations

from tinytriton.ir.core import Block, Kernel, Value
from tinytriton.layout.linear import WARP_SIZE
from tinytriton.lowering import basic, bulk, combine, convert, dots, memory, rings, turns
from tinytriton.lowering.allocate import allocate_shared
from tinytriton.lowering.barriers import place_barriers
from tinytriton.lowering.state import Lowering
from tinytriton.options import Context

_RULES = {
    name: rule
    for module in (basic, bulk, combine, convert, dots, memory, rings, turns)
    for name, rule in module.RULES.items()
}


def lower_to_threads(kernel: Kernel, context: Context) -> None:
    kernel.attrs.setdefault("threads", context.options.num_warps * WARP_SIZE)
    if context.options.maxnreg:
        kernel.attrs.setdefault("max_registers", context.options.maxnreg)
    emit, body = Lowering(kernel, _RULES, context), Block()
    body.args = [Value(parameter.type, name=parameter.name) for parameter in kernel.body.args]
    kernel.body = basic.lower_role(emit, kernel.body, body)
    kernel.attrs["shared_bytes"] = allocate_shared(body, emit.accesses)
    kernel.attrs["slots"] = max((ring.slots for ring in emit.rings.values()), default=0)
    place_barriers(kernel, emit.accesses, context)
    if emit.tensor_maps:
        kernel.attrs["tensor_maps"] = tuple(emit.tensor_maps)

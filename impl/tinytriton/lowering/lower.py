"""Turns tile IR with layouts into the program of one thread."""

from __future__ import annotations

from tinytriton.analysis.pressure import register_limit
from tinytriton.ir.core import Block, Kernel, Value
from tinytriton.lowering import basic, bulk, combine, convert, dots, memory, rings, turns
from tinytriton.lowering.state import Lowering
from tinytriton.options import Context
from tinytriton.targets import WARP_SIZE

_RULES = {
    name: rule
    for module in (basic, bulk, combine, convert, dots, memory, rings, turns)
    for name, rule in module.RULES.items()
}


def lower_to_threads(kernel: Kernel, context: Context) -> None:
    options = context.options
    kernel.require(threads=kernel.launch.threads or options.num_warps * WARP_SIZE)
    if options.maxnreg and not kernel.launch.max_registers:
        kernel.require(max_registers=register_limit(kernel.launch.threads // WARP_SIZE, options))
    emit, body = Lowering(kernel, _RULES, context), Block()
    body.args = [Value(parameter.type, name=parameter.name) for parameter in kernel.body.args]
    kernel.body = basic.lower_role(emit, kernel.body, body)
    kernel.require(tensor_maps=tuple(emit.tensor_maps))

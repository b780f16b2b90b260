"""The whole compiler, in order. Importing a step adds its rules to the tables."""

from __future__ import annotations

import ast
from typing import Any

from . import step07_shuffles  # noqa: F401
from .ir import ELEMENTWISE, Kernel, KernelError, Op, reduced_index, walk
from .language import require
from .lowering import Layout, Lowering
from .step01_instructions import translate
from .step06_registers import blocked
from .step08_loops import hoist
from .step09_tiles import down_columns
from .step10_simplifying import cse, dce, fold
from .step11_alignment import plan_accesses
from .step12_pipelining import pipeline
from .step13_tensor_cores import row_layout

# Each optimisation that can be turned off, and the step that makes it.
OPTIMISATIONS = {
    **{"vectorize": 6, "shuffle": 7, "licm": 8, "coalesce": 9, "padding": 9},
    **{"fold": 10, "cse": 10, "dce": 10, "pipeline": 12, "tensor-cores": 13},
}


def tile_ir(source: str, name: str, arguments: dict[str, Any]) -> Kernel:
    """Compile the function `name` in the Python text `source`."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return translate(node, arguments)
    raise KernelError(f"there is no function `{name}`")


def thread_ir(
    kernel: Kernel, num_warps: int = 4, num_stages: int = 3, off: frozenset[str] = frozenset()
) -> Kernel:
    """Lower a kernel. Its tile IR is changed on the way."""
    require(num_warps in (1, 2, 4, 8, 16, 32), "num_warps must be a power of two, up to 32")
    require(off <= set(OPTIMISATIONS), f"the optimisations are {', '.join(OPTIMISATIONS)}")
    _require_one_way(kernel)
    threads = 32 * num_warps
    body = clean_up(kernel.body, off)
    plan_accesses(body, threads, off)
    body = pipeline(body, 1 if "pipeline" in off else num_stages)
    for op in walk(body):
        if op.name == "dot" and "tensor-cores" not in off:
            op.name = "tensor_dot"
    low = Lowering(threads, choose_layouts(body, threads), off)
    low.lower(body)
    params = [low.scalar(param) for param in kernel.params]
    return Kernel(params, clean_up(low.ops, off), threads, low.shared_bytes)


def clean_up(ops: list[Op], off: frozenset[str]) -> list[Op]:
    for name, run in [("fold", fold), ("licm", hoist), ("cse", cse), ("dce", dce)]:
        ops = ops if name in off else run(ops)
    return ops


def choose_layouts(body: list[Op], threads: int) -> dict[Op, Layout]:
    """Any choice gives right results. A good one needs few conversions."""
    layouts: dict[Op, Layout] = {}

    def settle(op: Op) -> Layout:
        return layouts.setdefault(op, blocked(op.type.size, threads))

    def choose(op: Op) -> Layout | None:
        if op.name.startswith(("load", "store", "copy")) and op.attr:
            type = op.args[0].type
            if op.attr.stride > 1:
                return down_columns(type.shape, threads, op.attr.width)
            return blocked(type.size, threads, op.attr.width)
        if op.name == "reduce":
            return settle(op.args[0]).mapped(op.type.size, lambda i: reduced_index(op, i))
        if op.name == "gather":
            settle(op.args[0])
        if op.name == "tensor_dot":
            return row_layout(op.type.shape, threads)
        if op.name == "dot":
            return blocked(op.type.size, threads, 4)
        if op.name == "gather" or not op.type.shape:
            return blocked(op.type.size, threads)
        if op.name in ELEMENTWISE and op.type.dtype != "i1" and not op.type.is_pointer:
            return next((layouts[arg] for arg in op.args if arg in layouts), None)
        return None

    # A carried tile takes the layout that the loop's body gives it, so go round twice.
    for is_final in (False, True):
        for op in walk(body):
            if layout := layouts.get(op.args[1]) if op.name == "carry" else choose(op):
                layouts[op] = layout
            elif op.name == "carry" and is_final:
                settle(op)
    return layouts


def _require_one_way(kernel: Kernel) -> None:
    """Threads do not wait for each other's loads and stores, so no array may have both."""
    arrays: dict[str, set[str]] = {"load": set(), "store": set()}
    origins = {param: {param.attr.name} for param in kernel.params}
    for op in walk(kernel.body):
        sources = set().union(*(origins.get(arg, ()) for arg in op.args if arg.type.is_pointer))
        origins.setdefault(op, sources)
        arrays.get(op.name, set()).update(sources)
        is_tile = op.name in ("carry", "gather") and op.type.shape
        fits = not (is_tile and (op.type.is_pointer or op.type.dtype == "i1"))
        require(fits, f"a tile of {op.type.dtype} cannot be carried or gathered: compute it anew")
    both = sorted(arrays["load"] & arrays["store"])
    require(not both, f"`{', '.join(both)}` is both loaded and stored: write to another array")

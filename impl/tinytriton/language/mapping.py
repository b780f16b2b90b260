"""`map_elementwise`: a function of scalars is traced once, and its ops are replayed on tiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinytriton.ir.core import Block, Op, Value
from tinytriton.ir.types import Type
from tinytriton.ir.views import Loop, named
from tinytriton.language import dtypes, reductions
from tinytriton.language.checks import describe
from tinytriton.language.conversion import constant, stretch, with_shape
from tinytriton.language.custom import as_pack, broadcast_all
from tinytriton.language.operators import add, where
from tinytriton.language.shapes import interleave, split
from tinytriton.language.tiles import Shape, tensor
from tinytriton.language.tracing import current, error

Step = Callable[[list[tensor], tensor], list[tensor]]  # of the carried tiles and the active lanes


def map_elementwise(scalar_fn: Any, *args: Any, pack: Any = 1) -> Any:
    """Applies a jit function of scalars, with its branches and loops, to every `pack` elements."""
    (tiles, shape), pack = broadcast_all(args), as_pack(pack, "call.map")
    if not tiles or tiles[0].numel < pack:
        raise error("shape", f"tl.map_elementwise needs at least {pack} elements", "call.map")
    inputs = [part for tile in tiles for part in _deal(tile, pack)]
    block, results = reductions.trace_elements(scalar_fn, [x.dtype for x in inputs], "call.map")
    if not results or len(results) % pack:
        message = f"{describe(scalar_fn)} returns {len(results)} values, but pack is {pack}"
        raise error("type", message, "call.map")
    lanes = _Lanes(inputs[0].shape)
    outputs = lanes.replay(block, inputs, constant(True, dtypes.int1, lanes.shape))
    tiles = [
        with_shape(_collect(outputs[i : i + pack]), shape) for i in range(0, len(outputs), pack)
    ]
    return tiles[0] if len(tiles) == 1 else tuple(tiles)


def _deal(x: tensor, ways: int) -> list[tensor]:
    """Tile i holds elements i, i + ways, and so on."""
    if ways == 1:
        return [x]
    even, odd = (_deal(half, ways // 2) for half in split(with_shape(x, (x.numel // 2, 2))))
    return [each for pair in zip(even, odd, strict=True) for each in pair]


def _collect(parts: list[tensor]) -> tensor:
    """Undoes `_deal`."""
    return parts[0] if len(parts) == 1 else interleave(_collect(parts[::2]), _collect(parts[1::2]))


def _wrapped(values: Sequence[Value]) -> list[tensor]:
    return [tensor(value, dtypes.from_element(value.type.element)) for value in values]


class _Lanes:
    """Each element is a lane. Both arms of an `if` run, and a loop runs until no lane is in it."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.tiles: dict[Value, tensor] = {}

    def read(self, values: Sequence[Value]) -> list[tensor]:
        return [
            self.tiles[x.handle] if x.handle in self.tiles else stretch(x, self.shape)
            for x in _wrapped(values)
        ]

    def replay(self, block: Block, arguments: list[tensor], active: tensor) -> list[tensor]:
        self.tiles.update(zip(block.args, arguments, strict=True))
        for op in block.ops[:-1]:
            self.tiles.update(zip(op.results, self.run(op, active), strict=True))
        return self.read(block.yielded)

    def run(self, op: Op, active: tensor) -> list[tensor]:
        operands = self.read(op.operands)
        if op.name == "assert":
            operands = [operands[0] | ~active]
        if op.name == "if":
            test = operands[0]
            then = self.replay(op.regions[0], [], active & test)
            otherwise = self.replay(op.regions[1], [], active & ~test)
            return [where(test, a, b) for a, b in zip(then, otherwise, strict=True)]
        if op.name == "while":
            head, body = op.regions
            return self.loop(
                operands,
                active,
                lambda values, lanes: self.replay(head, values, lanes),
                lambda values, lanes: self.replay(body, values, lanes),
            )
        if op.name == "for":
            start, stop, step = (named(op, name, operands) for name in ("start", "stop", "step"))
            initial = operands[len(Loop(op).bounds) :]
            return self.loop(
                [start, *initial],
                active,
                lambda values, _: [where(step > 0, values[0] < stop, values[0] > stop)],
                lambda values, lanes: [
                    add(values[0], step, False),
                    *self.replay(op.regions[0], values, lanes),
                ],
            )[1:]
        types = [Type(result.type.element, self.shape) for result in op.results]
        copy = Op(op.name, [x.handle for x in operands], types, dict(op.attrs), (), op.location)
        current().block.ops.append(copy)
        return _wrapped(copy.results)

    def loop(self, initial: list[tensor], active: tensor, test: Step, step: Step) -> list[tensor]:
        trace, state = current(), [active & test(initial, active)[0], *initial]
        types = [x.handle.type for x in state]
        with trace.nested(Block(types)) as head:
            trace.op("yield", [(reductions.max(_wrapped(head.args)[0]) != 0).handle])
        with trace.nested(Block(types)) as body:
            going, *values = _wrapped(body.args)
            values = [where(going, *pair) for pair in zip(step(values, going), values, strict=True)]
            trace.op("yield", [x.handle for x in (going & test(values, going)[0], *values)])
        op = trace.op("while", [x.handle for x in state], types, [head, body])
        return _wrapped(op.results[1:])

"""The levels of the IR, from the front end's down to one thread's program, and the ops of each."""

from __future__ import annotations

from typing import Literal

from tinytriton.ir.definitions import Definition
from tinytriton.ir.scheduled_ops import SCHEDULED_OPS
from tinytriton.ir.thread_ops import THREAD_OPS
from tinytriton.ir.tile_ops import TILE_OPS

# Only a slot has a layout in "scheduled" IR, and every tile has one in "laid-out" IR.
Level = Literal["tile", "scheduled", "laid-out", "thread"]

OPS: dict[Level, dict[str, Definition]] = {
    "tile": TILE_OPS,
    "scheduled": TILE_OPS | SCHEDULED_OPS,
    "laid-out": TILE_OPS | SCHEDULED_OPS,
    "thread": THREAD_OPS,
}

# Levels that share an op agree on its effects, and on the places of the operands that both have.
DEFINITIONS = OPS["thread"] | OPS["scheduled"]

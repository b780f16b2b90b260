"""What each kind of GPU can do: its features, its limits and its matrix instructions."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

WARP_SIZE = 32  # threads
WARPGROUP = 4  # warps


class Feature(Enum):
    BULK_COPIES = auto()  # TMA, and the mbarriers that count its bytes
    CLUSTERS = auto()  # blocks that reach each other's shared memory
    REGISTER_HANDOVER = auto()  # setmaxnreg
    ASYNC_PROXY = auto()  # units that read shared memory by a path of their own, after a fence
    STORE_MATRIX = auto()
    FP8_CONVERSION = auto()
    BF16_ATOMICS = auto()
    VECTOR_ATOMICS = auto()
    DEPENDENT_LAUNCH = auto()


class Limits(NamedTuple):
    """Of one multiprocessor, from the CUDA programming guide's table of compute capabilities."""

    warps: int = 64
    blocks: int = 32
    schedulers: int = 4
    registers_per_scheduler: int = 16384
    registers_per_thread: int = 255
    register_granule: int = 8
    reserved_shared_bytes: int = 1024  # what the hardware keeps per block
    shared_granule: int = 128


class Fragment(NamedTuple):
    """Which bit of a matrix's coordinates each bit of a register's or a lane's number stands for.

    "m3" is bit 3 of the row, "n" the column, and "k" the depth, counted in 32-bit words.
    """

    registers: tuple[str, ...]
    lanes: tuple[str, ...]


class MatrixInstruction(NamedTuple):
    name: str
    warps: int  # that issue one together
    min_rows: int  # of a dot; a smaller one is repeated to fill an instruction, if these are 1
    min_columns: int
    max_columns: int  # of one instruction
    depth_bytes: int
    result: Fragment  # of one warp
    left: Fragment
    right: Fragment | None  # None: it is read from shared memory, and `left` may be
    takes_batches: bool
    sums_fp8_exactly: bool


MMA = MatrixInstruction(
    name="mma",
    warps=1,
    min_rows=1,
    min_columns=1,
    max_columns=8,
    depth_bytes=32,
    result=Fragment(registers=("n0", "m3"), lanes=("n1", "n2", "m0", "m1", "m2")),
    left=Fragment(registers=("m3", "k2"), lanes=("k0", "k1", "m0", "m1", "m2")),
    right=Fragment(registers=("k2",), lanes=("k0", "k1", "n0", "n1", "n2")),
    takes_batches=True,
    sums_fp8_exactly=True,
)
WGMMA = MMA._replace(
    name="wgmma",
    warps=WARPGROUP,
    min_rows=64,
    min_columns=16,
    max_columns=256,
    right=None,
    takes_batches=False,
    sums_fp8_exactly=False,
)
MATRIX_INSTRUCTIONS = {instruction.name: instruction for instruction in (MMA, WGMMA)}


class InstructionSet(NamedTuple):
    features: frozenset[Feature]
    matrix_instructions: tuple[MatrixInstruction, ...]  # the fastest first
    capability: tuple[int, int]  # these two are of the GPU that stands for it, where there is none
    multiprocessors: int


INSTRUCTION_SETS = {
    "sm_90a": InstructionSet(frozenset(Feature), (WGMMA, MMA), (9, 0), 132),
    "sm_80": InstructionSet(frozenset(), (MMA,), (8, 0), 108),
}
_CHIP_LIMITS = {
    **dict.fromkeys(("sm_86", "sm_87"), Limits(warps=48, blocks=16)),
    **dict.fromkeys(("sm_89", "sm_120"), Limits(warps=48, blocks=24)),
}


@dataclass(frozen=True)
class Target:
    """An instruction set, and the device that runs it."""

    arch: str = "sm_90a"  # a key of INSTRUCTION_SETS
    chip: str = "sm_90a"  # what the PTX is assembled for
    shared_bytes: int = 232_448  # per block

    def has(self, feature: Feature) -> bool:
        return feature in self.instruction_set.features

    @property
    def instruction_set(self) -> InstructionSet:
        return INSTRUCTION_SETS[self.arch]

    @property
    def limits(self) -> Limits:
        return _CHIP_LIMITS.get(self.chip, Limits())

    @property
    def is_hopper(self) -> bool:
        """For users. The compiler asks for features."""
        return self.arch == "sm_90a"


DEFAULT_TARGETS = {"sm_90a": Target(), "sm_80": Target("sm_80", "sm_80", 166_912)}

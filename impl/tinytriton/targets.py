"""What each kind of GPU can do: its features, its limits and its matrix instructions."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

WARP_SIZE = 32  # threads
WARPGROUP = 4  # warps


class Feature(Enum):
    BULK_COPIES = auto()  # TMA, and the mbarriers that count its bytes
    CLUSTERS = auto()  # blocks that reach each other's shared memory, and multicast
    REGISTER_HANDOVER = auto()  # setmaxnreg
    ASYNC_PROXY = auto()  # units that read shared memory by a path of their own, after a fence
    STORE_MATRIX = auto()
    FP8_CONVERSION = auto()
    FP8_MMA = auto()  # mma.sync takes fp8, and may sum it with few bits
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
    capability: tuple[int, int]
    ptx_version: tuple[int, int] | None  # None: the newest that the assembler reads
    features: frozenset[Feature]
    shared_kibibytes: int  # per block
    multiprocessors: int  # of the GPU that stands for it, where there is none
    limits: Limits = Limits()
    matrix_instructions: tuple[MatrixInstruction, ...] = (MMA,)  # the fastest first


_AMPERE: frozenset[Feature] = frozenset()
_ADA = frozenset([Feature.FP8_CONVERSION, Feature.FP8_MMA])
# For these two, ptxas turns an fp8 mma.sync into f16 ones, at more cost than we do.
_HOPPER = _BLACKWELL = frozenset(Feature) - {Feature.FP8_MMA}
_SMALL_BLACKWELL = frozenset(Feature) - {Feature.CLUSTERS}  # its multicast is a slow routine
_AFTER_HOPPER = (_BLACKWELL & _SMALL_BLACKWELL) - {Feature.REGISTER_HANDOVER}
_16_BLOCKS, _24_BLOCKS = Limits(warps=48, blocks=16), Limits(warps=48, blocks=24)

# By the name that PTX gives each. A name that ends in "a" runs on that chip alone.
INSTRUCTION_SETS = {
    "sm_80": InstructionSet((8, 0), (8, 3), _AMPERE, 163, 108),
    "sm_86": InstructionSet((8, 6), (8, 3), _AMPERE, 99, 84, _16_BLOCKS),
    "sm_87": InstructionSet((8, 7), (8, 3), _AMPERE, 163, 16, _16_BLOCKS),
    "sm_89": InstructionSet((8, 9), (8, 4), _ADA, 99, 128, _24_BLOCKS),
    "sm_90a": InstructionSet((9, 0), (8, 3), _HOPPER, 227, 132, Limits(), (WGMMA, MMA)),
    "sm_100a": InstructionSet((10, 0), (8, 7), _BLACKWELL, 227, 148),
    "sm_103a": InstructionSet((10, 3), (8, 8), _BLACKWELL, 227, 148),
    "sm_110a": InstructionSet((11, 0), (9, 0), _BLACKWELL, 227, 20, _24_BLOCKS),
    "sm_120a": InstructionSet((12, 0), (8, 7), _SMALL_BLACKWELL, 99, 170, _24_BLOCKS),
    "sm_121a": InstructionSet((12, 1), (8, 8), _SMALL_BLACKWELL, 99, 48, _24_BLOCKS),
}


def arch_of(capability: tuple[int, int]) -> str:
    """The name of all that a chip can run."""
    return "sm_{}{}".format(*capability) + ("a" if capability >= (9, 0) else "")


@cache
def _instruction_set(name: str) -> InstructionSet:
    """A chip that is not in the table gets only what it is sure to have."""
    capability = divmod(int(name.removeprefix("sm_").removesuffix("a")), 10)
    if known := INSTRUCTION_SETS.get(arch_of(capability)):
        return known
    features = _AFTER_HOPPER if capability > (9, 0) else _AMPERE
    return InstructionSet(capability, None, features, 99, 1, _16_BLOCKS)


@dataclass(frozen=True)
class Target:
    """An instruction set, and the device that runs it."""

    arch: str = "sm_90a"  # what the PTX is written for
    chip: str = "sm_90a"  # what it is assembled for: the same, or a later one
    shared_bytes: int = 232_448  # per block

    @classmethod
    def of(cls, capability: tuple[int, int], arch: str | None = None) -> Target:
        """For a kind of chip, with its own instruction set or another. See `runs_on`."""
        own = arch_of(capability)
        chip = own if arch in (None, own) else own.removesuffix("a")
        return cls(arch or own, chip, _instruction_set(own).shared_kibibytes << 10)

    def has(self, feature: Feature) -> bool:
        return feature in self.instruction_set.features

    def runs_on(self, capability: tuple[int, int]) -> bool:
        own = self.instruction_set.capability
        return capability == own if self.arch.endswith("a") else capability >= own

    @property
    def instruction_set(self) -> InstructionSet:
        return _instruction_set(self.arch)

    @property
    def limits(self) -> Limits:
        return _instruction_set(self.chip).limits

    @property
    def is_hopper(self) -> bool:
        """For users. The compiler asks for features."""
        return self.arch == "sm_90a"


DEFAULT_TARGETS = {name: Target.of(each.capability) for name, each in INSTRUCTION_SETS.items()}

"""Shared memory, and the asynchronous copies into and out of it."""

from __future__ import annotations

from tinytriton.codegen.emitter import Emitter, groups, spread, translates
from tinytriton.codegen.global_access import operand_list, vector_suffix
from tinytriton.codegen.packing import Registers
from tinytriton.codegen.registers import shuffle_word
from tinytriton.codegen.writer import Asm, Register, braces
from tinytriton.ir.core import Block, Op
from tinytriton.targets import Feature

_ALIGNMENT = 1024
_SYMBOL = "tinytriton_shared"


@translates("shared_buffer")
def _shared_buffer(e: Emitter, op: Op) -> Registers:
    e.writer.globals[_SYMBOL] = (
        f"@{_SYMBOL} = external addrspace(3) global [0 x i8], align {_ALIGNMENT}"
    )
    base = e.writer.pure(f"ptrtoint ptr addrspace(3) @{_SYMBOL} to i32")
    return [e.integers.offset(e.integers.know(base, 2**31 - _ALIGNMENT), op.attrs["offset"], 32)]


@translates("load_shared")
def _load(e: Emitter, op: Op, addresses: Registers) -> Registers:
    element, vector = op.result.type.element, op.attrs["vector"]
    type, shape = e.packing.to_units([0] * vector, element)
    instruction, loaded = f"ld.shared{vector_suffix(element, vector, len(shape))}", {}
    addresses = spread(addresses, op.result.type.size // vector)
    for address in dict.fromkeys(addresses):
        asm = e.asm()
        results = operand_list([asm.result(type) for _ in shape])
        units = asm.emit(f"{instruction} {results}, {e.address(asm, address)};", removable=True)
        loaded[address] = e.packing.from_units(units, element, vector)
    return [x for address in addresses for x in loaded[address]]


@translates("store_shared")
def _store(e: Emitter, op: Op, addresses: Registers, values: Registers, masks: Registers) -> None:
    element, vector = op.operands[1].type.element, op.attrs["vector"]
    count = max(len(addresses), len(values) // vector)
    columns = spread(addresses, count), groups(spread(values, count * vector), vector)
    for address, xs, mask in zip(*columns, spread(masks, count), strict=True):
        (type, units), asm = e.packing.to_units(xs, element), e.asm()
        instruction = f"st.shared{vector_suffix(element, vector, len(units))}"
        data = operand_list([asm.input(type, x) for x in units])
        asm.emit(f"{asm.guard(mask)}{instruction} {e.address(asm, address)}, {data};")


@translates("add_shared")
def _add(e: Emitter, op: Op, addresses: Registers, values: Registers, masks: Registers) -> None:
    columns = spread(values, len(addresses)), spread(masks, len(addresses))
    for address, value, mask in zip(addresses, *columns, strict=True):
        asm = e.asm()
        operands = f"{e.address(asm, address)}, {asm.input('i32', value)}"
        asm.emit(f"{asm.guard(mask)}red.shared.add.s32 {operands};")


def _matrix_shape(op: Op) -> str:
    transposed = ".trans" if op.attrs.get("trans") else ""
    return f"sync.aligned.m8n8.x{op.attrs['count']}{transposed}.shared.b16"


@translates("load_matrix")
def _load_matrix(e: Emitter, op: Op, addresses: Registers) -> Registers:
    words: Registers = []
    for address in addresses:
        asm = e.asm()
        results = braces([asm.result("i32") for _ in range(op.attrs["count"])])
        text = f"ldmatrix.{_matrix_shape(op)} {results}, {e.address(asm, address)};"
        words += asm.emit(text, removable=True)
    return words


@translates("store_matrix")
def _store_matrix(e: Emitter, op: Op, addresses: Registers, words: Registers) -> None:
    count = op.attrs["count"]
    matrices = groups(spread(words, len(addresses) * count), count)
    for address, xs in zip(addresses, matrices, strict=True):
        asm = e.asm()
        data = braces([asm.input("i32", x) for x in xs])
        asm.emit(f"stmatrix.{_matrix_shape(op)} {e.address(asm, address)}, {data};")


@translates("copy_async")
def _copy_async(e: Emitter, op: Op, *operands: Registers) -> None:
    size, count = op.attrs["bytes"], max(map(len, operands))
    # As in a bulk copy, L2 fetches whole lines: the rest of a narrow row is soon wanted too.
    instruction = f"cp.async.{'cg' if size == 16 else 'ca'}.shared.global.L2::128B"
    for address, pointer, mask, copies in zip(*(spread(xs, count) for xs in operands), strict=True):
        asm = e.asm()
        text = f"{instruction} {e.address(asm, address)}, {e.address(asm, pointer, 'i64')}, {size}"
        text = asm.guard(copies) + text
        if mask != 1:
            text += f", {asm.input('i1', e.integers.xor(mask, 1, 1))}"  # ignore the source
        asm.emit(f"{text};")


def map_parameter(number: int) -> str:
    return f"%map{number}"


def locate_maps(e: Emitter, region: Block) -> None:
    """Finds the region's tensor maps once. But for the shuffles, ptxas would do so at each use."""
    for number in sorted({op.attrs["map"] for op in region.walk() if "map" in op.attrs}):
        address = e.writer.pure(f"ptrtoint ptr {map_parameter(number)} to i64")
        words = [shuffle_word(e, "idx", word, 0) for word in e.packing.repack([address], 64, 32)]
        (e.maps[number],) = e.packing.repack(words, 32, 64)


def _box(e: Emitter, asm: Asm, op: Op, corner: tuple[Registers, ...]) -> str:
    coordinates = braces([asm.input("i32", x) for (x,) in corner])
    return f"[{asm.input('i64', e.maps[op.attrs['map']])}, {coordinates}]"


def _issue(e: Emitter, mask: Register, asm: Asm, text: str) -> None:
    """From one lane of each warp with a true mask. Unless it is elected, ptxas loops over lanes."""
    wanted = e.writer.call("i1", "llvm.nvvm.vote.any.sync", ("i32", -1), ("i1", mask))
    election = e.writer.call("{i32, i1}", "llvm.nvvm.elect.sync", ("i32", -1))
    elected = e.writer.pure(f"extractvalue {{i32, i1}} {election}, 1")
    asm.emit(asm.guard(e.integers.and_(wanted, elected, 1)) + text)


@translates("tma_load")
def _tma_load(
    e: Emitter, op: Op, address: Registers, mbarrier: Registers, mask: Registers, *corner: Registers
) -> None:
    # Hopper's PTX has only the cluster's form, which sm_120 would run as a slow routine.
    scope = "cluster" if e.target.has(Feature.CLUSTERS) else "cta"
    asm, name = e.asm(), f"cp.async.bulk.tensor.{len(corner)}d.shared::{scope}.global"
    operands = e.address(asm, address[0]), _box(e, asm, op, corner), e.address(asm, mbarrier[0])
    both, blocks = (".multicast::cluster", ", 3") if op.attrs.get("multicast") else ("", "")
    text = f"{name}.mbarrier::complete_tx::bytes{both} {', '.join(operands)}{blocks};"
    _issue(e, mask[0], asm, text)


@translates("tma_store")
def _tma_store(e: Emitter, op: Op, address: Registers, mask: Registers, *corner: Registers) -> None:
    asm, name = e.asm(), f"cp.async.bulk.tensor.{len(corner)}d.global.shared::cta.bulk_group"
    _issue(e, mask[0], asm, f"{name} {_box(e, asm, op, corner)}, {e.address(asm, address[0])};")

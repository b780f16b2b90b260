"""Noise-free facts about compiled code, read the same way for every compiler."""

from __future__ import annotations

import hashlib
import math
import re
import struct
from collections.abc import Iterator
from typing import Any

INSTRUCTION_BYTES = 16
NOP_OPCODE = 0x918  # the low 12 bits of the instruction that pads a function
EXECUTABLE_FLAG, INFO_TYPE = 0x4, 0x70000000  # of a cubin's sections
REGISTER_COUNT, FRAME_SIZE = 0x2F, 0x11  # attributes in its info sections

_GLOBAL_ACCESS = re.compile(r"\b(ld|st)(?:\.\w+)*?\.global([.:\w]*)")
_ASYNC_COPY = re.compile(r"\bcp\.async\.c[ag]\.\S+\s+\[[^\]]*\],\s*\[[^\]]*\],\s*(\w+)")
_BARRIER = re.compile(r"\b(?:bar|barrier)(?:\.cta)?\.(?:sync|arrive|red)\b")
_THREADS = re.compile(r"\.(?:req|max)ntid\s+([\d, ]+)")
_DEBUG_LINE = re.compile(r"\s*(//|\.loc\b|\.file\b|\$L__(tmp|func_)\w*:|$)")


def describe_code(compiled: Any, config: str) -> dict[str, Any]:
    """The columns of a row that come from a compiled kernel. Without a cubin, some are missing."""
    ptx, cubin = strip_debug(compiled.asm["ptx"]), compiled.asm.get("cubin")
    counts = count_ptx(ptx) | {"shared_bytes": compiled.metadata.shared}
    code = ptx.encode()
    if cubin:
        counts |= count_cubin(cubin)
        code = b"".join(body for _, flags, body in _sections(cubin) if flags & EXECUTABLE_FLAG)
    launch = f"{config} {counts['threads']} {counts['shared_bytes']}".encode()
    return {**counts, "hash": hashlib.sha256(code + launch).hexdigest()[:16], "ptx": ptx}


def strip_debug(ptx: str) -> str:
    lines = re.split(r"\.section\s+\.debug", ptx)[0].splitlines()
    return "\n".join(line.rstrip() for line in lines if not _DEBUG_LINE.match(line))


def count_cubin(cubin: bytes) -> dict[str, int]:
    """Instructions without the padding, registers, and one thread's bytes of local memory."""
    counts = {"instructions": 0, "registers": 0, "spill_bytes": 0}
    for kind, flags, body in _sections(cubin):
        if flags & EXECUTABLE_FLAG:
            counts["instructions"] += sum(
                int.from_bytes(body[start : start + 2], "little") & 0xFFF != NOP_OPCODE
                for start in range(0, len(body), INSTRUCTION_BYTES)
            )
        for attribute, value in _attributes(body) if kind == INFO_TYPE else ():
            if name := {REGISTER_COUNT: "registers", FRAME_SIZE: "spill_bytes"}.get(attribute):
                counts[name] = max(counts[name], int.from_bytes(value[4:], "little"))
    return counts


def _sections(elf: bytes) -> Iterator[tuple[int, int, bytes]]:
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    entry_size, entries = struct.unpack_from("<HH", elf, 0x3A)
    for index in range(entries):
        kind, flags, _, start, size = struct.unpack_from(
            "<I4Q", elf, table + index * entry_size + 4
        )
        yield kind, flags, elf[start : start + size]


def _attributes(info: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record has a form, a code and 16 bits, which in form 4 are the size of what follows."""
    position = 0
    while position + 4 <= len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, position)
        position += 4
        if form == 4:
            yield attribute, info[position : position + size]
            position += size


def count_ptx(ptx: str) -> dict[str, int]:
    """Barriers, threads per block, and one thread's widest global load and store, in bytes."""
    widest = {"ld": 0, "st": 0}
    for kind, suffixes in _GLOBAL_ACCESS.findall(ptx):
        lanes = re.search(r"\.v(\d)\b", suffixes)
        if bits := re.search(r"\.[bsuf](\d+)$", suffixes):
            widest[kind] = max(widest[kind], int(bits[1]) // 8 * (int(lanes[1]) if lanes else 1))
    copies = [int(size, 0) for size in _ASYNC_COPY.findall(ptx) if size[0].isdigit()]
    block = _THREADS.search(ptx)
    return {
        "load_width": max([widest["ld"], *copies]),
        "store_width": widest["st"],
        "bulk_copies": ptx.count("cp.async.bulk.tensor"),
        "barriers": len(_BARRIER.findall(ptx)),
        "threads": math.prod(map(int, block[1].split(","))) if block else 0,
    }

"""PTX to a cubin, by ptxas."""

from __future__ import annotations

import errno
import re
import struct
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tinytriton.analysis.pressure import registers_each
from tinytriton.codegen.inline_asm import CLOSING, OPENING
from tinytriton.codegen.toolchain import GET_PTXAS, find_ptxas, release_of
from tinytriton.errors import CompilerBugError, KernelError, Location
from tinytriton.options import Target
from tinytriton.targets import WARP_SIZE

__all__ = ["Assembled", "assemble"]

_HEAVY_SPILL_BYTES = 512  # less may be a fair price for another block on the multiprocessor
_ELF_TABLES = struct.Struct("<32x2Q6x4H")  # in the header of a 64-bit ELF file
_STOPPING_SIGNALS = {2: "interrupted", 9: "killed, perhaps for lack of memory", 15: "terminated"}


@dataclass(frozen=True)
class Assembled:
    cubin: bytes
    registers: int
    spill_stores: int  # bytes
    spill_loads: int
    stack_bytes: int
    log: str
    revised_ptx: str | None = None  # if it needed a later version, or leave to use more registers


def assemble(ptx: str, target: Target) -> Assembled:
    ptxas = find_ptxas()
    if ptxas is None:
        raise KernelError("compile", "unsupported", "ptxas was not found", hint=GET_PTXAS)
    try:
        cubin, log = _run(ptxas, ptx, target)
    except KernelError as error:
        # Libraries choose their inline assembly by the release of ptxas. Other code stays at its
        # target's version, which older drivers read too.
        if error.kind != "syntax" or (revised := _at_newest_version(ptx, ptxas)) == ptx:
            raise
        assembled = assemble(revised, target)
        return replace(assembled, revised_ptx=assembled.revised_ptx or revised)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        message = f"the temporary folder {tempfile.gettempdir()} is full: make room, or set TMPDIR"
        raise OSError(error.errno, message) from None

    def figure(unit: str) -> int:
        return max(map(int, re.findall(rf"(\d+) {unit}", log)), default=0)

    spills = figure("bytes spill stores"), figure("bytes spill loads")
    assembled = Assembled(cubin, figure("registers"), *spills, figure("bytes stack frame"), log)
    return _with_every_register(ptx, target, assembled) or assembled


def _with_every_register(ptx: str, target: Target, first: Assembled) -> Assembled | None:
    """Where some spills cannot be avoided, ptxas may settle for as few as 32 registers."""
    bound = re.search(r"^\.maxntid (\d+).*", ptx, re.MULTILINE)
    is_limited = re.search(r"^\.(minnctapersm|maxnreg) ", ptx, re.MULTILINE)
    if first.spill_stores < _HEAVY_SPILL_BYTES or is_limited or not bound:
        return None
    most = registers_each(int(bound[1]) // WARP_SIZE, target.limits)
    if first.registers > most - target.limits.register_granule:
        return None
    revised = f"{ptx[: bound.end()]}\n.minnctapersm 1{ptx[bound.end() :]}"
    second = replace(assemble(revised, target), revised_ptx=revised)
    return second if second.spill_stores < first.spill_stores else None


def _at_newest_version(ptx: str, ptxas: Path) -> str:
    release = release_of(ptxas)
    assert release, "find_ptxas refuses one that names none"
    header = ".version {}.{}".format(*release.newest_ptx)
    return re.sub(r"^\.version .*", header, ptx, count=1, flags=re.MULTILINE)


def _run(ptxas: Path, ptx: str, target: Target) -> tuple[bytes, str]:
    with tempfile.TemporaryDirectory(prefix="tinytriton-") as folder:
        Path(folder, "kernel.ptx").write_text(ptx, encoding="utf-8")
        command = [str(ptxas.absolute()), "-v", "-lineinfo", f"-arch={target.chip}", "kernel.ptx"]
        done = subprocess.run(
            [*command, "-o", "kernel.cubin"],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
        )
        log = (done.stdout + done.stderr).strip()
        if cause := _STOPPING_SIGNALS.get(-done.returncode):
            raise ChildProcessError(f"ptxas was {cause}")
        if done.returncode:
            Path(folder, "room").write_text(ptx, encoding="utf-8")  # raises if that was the cause
            raise _failure(ptx, log)
        cubin = Path(folder, "kernel.cubin").read_bytes()
    if not _is_whole(cubin):  # ptxas reports success even when the disk fills
        raise OSError(errno.ENOSPC, "the cubin is cut short")
    return cubin, log


def _is_whole(elf: bytes) -> bool:
    """Its tables of segments and of sections come last."""
    if len(elf) < _ELF_TABLES.size:
        return False
    segments_at, sections_at, segment, segments, section, sections = _ELF_TABLES.unpack_from(elf)
    ends = segments_at + segment * segments, sections_at + section * sections
    return all(len(elf) >= end for end in ends)


def _failure(ptx: str, log: str) -> Exception:
    """Says whether the fault is the user's, the machine's or ours."""
    if re.search(r"Insufficient registers|Register allocation failed", log):
        hint = "use smaller tiles, fewer warps or a higher `maxnreg`"
        return KernelError("launch", "resource", "the kernel needs more registers", hint=hint)
    if re.search(r"Unsupported \.version|not defined for option", log):
        message = f"{find_ptxas()} is too old for this code or this GPU: {log.splitlines()[0]}"
        hint = "upgrade the package nvidia-cuda-nvcc, or the CUDA toolkit"
        return KernelError("compile", "unsupported", message, hint=hint)
    if found := re.search(r"line (\d+); (?:error|fatal) *: *(.*)", log):
        before = "\n".join(ptx.splitlines()[: int(found[1]) - 1])
        if before.rfind(OPENING) > before.rfind(CLOSING):
            message = f"ptxas rejects this inline assembly: {found[2]}"
            return KernelError("compile", "syntax", message, _last_location(before, ptx))
    return CompilerBugError(f"ptxas rejects the generated code:\n{log[:2000]}")


def _last_location(before: str, ptx: str) -> Location | None:
    for number, line in re.findall(r"\.loc\s+(\d+) (\d+)", before)[-1:]:
        if file := re.search(rf'\.file\s+{number} "(.*)"', ptx):
            escaped = file[1].encode().decode("unicode_escape")
            return Location(escaped.encode("latin-1").decode(errors="replace"), int(line))
    return None

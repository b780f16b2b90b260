"""Dots that miss the tensor cores, or that wait for their operands."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from tinytriton.errors import Location
from tinytriton.explain.costs import Work, Workload
from tinytriton.explain.findings.subject import Finding, Subject
from tinytriton.ir.core import Op
from tinytriton.targets import WARP_SIZE

# By a phrase of the remark. A reason that the user can do nothing about stays a remark.
_PIPELINE_FIXES = {
    "num_stages is 1": "Use num_stages=2 or more.",
    "one stage only": "Give it two or more, with blocks small enough to fit in shared memory.",
    "`other`": "Load with other=0, and put the value in afterwards with tl.where.",
    "aligned": "Pad the rows, and the bound in the mask, to a multiple of 16.",
    "too small": "Use a larger block along the loop's axis, or fewer warps.",
    "writes through": "Store after the loop, or to another array.",
    "may move across": "Move that out of the loop.",
}
_TENSOR_CORE_SAVING = 16  # times fewer instructions and reads of shared memory


def slow_dots(subject: Subject) -> Iterator[Finding]:
    reasons = subject.missed("tensor-cores")
    is_off = "tensor-cores" in subject.options.disabled
    for at, dot in subject.named("dot").items():
        if is_off or at in reasons:
            reason = "they are turned off" if is_off else reasons[at]
            fix = "Turn `tensor-cores` on." if is_off else _onto_tensor_cores(dot)
            relief = partial(_on_tensor_cores, at, dot.operands[0].type.element.bytes)
            yield Finding(at, f"line {at.line} does not use tensor cores: {reason}", fix, relief)


def _onto_tensor_cores(dot: Op) -> str:
    left = dot.operands[0].type
    if left.element.bits == 64:
        return "If fewer digits will do, convert the operands to float32."
    if left.element.bits == 32 and dot.attrs.get("precision") != "tf32":
        return 'If 10 bits of each operand will do, pass input_precision="tf32".'
    return f"Pad the inner axis with zeros to {32 // left.element.bytes} elements."


def _on_tensor_cores(at: Location, element: int, old: Workload) -> Workload:
    work = old.work.get(at, Work())
    products = work.instructions * WARP_SIZE * element / 2
    work = work.times(1 / _TENSOR_CORE_SAVING, "instructions", "shared", "waits", "setup")
    return old.changed(at, work._replace(products=products))


def unpipelined_loads(subject: Subject) -> Iterator[Finding]:
    reasons = subject.missed("pipeline")
    reasons |= {at: "num_stages is 1" for at, each in subject.accesses.items() if each.has_one_slot}
    for at, reason in reasons.items():
        if "num_stages is 1" in reason and subject.options.num_stages > 1:
            reason = "its loop has one stage only"
        if fix := next((fix for key, fix in _PIPELINE_FIXES.items() if key in reason), None):
            text = f"line {at.line} is not pipelined: {reason}"
            yield Finding(at, text, fix, partial(_pipelined, at))


def _pipelined(at: Location, old: Workload) -> Workload:
    work = old.work.get(at, Work())
    return old.changed(at, work._replace(l2=0, copied=work.copied + work.l2, waits=0))

"""Follows registers through machine code, to find a wgmma whose left operand was overwritten."""

import re
from typing import NamedTuple

_INSTRUCTION = re.compile(r"\*/\s+(@!?U?P\w+\s+)?([A-Z][\w.]*)\s*(.*?)\s*;")
_LABEL = re.compile(r"\.L_x_\d+")
_REGISTER = re.compile(r"R(\d+)(\.reuse)?")


class Instruction(NamedTuple):
    is_guarded: bool
    name: str
    operands: list[str]

    @property
    def written(self):
        operands = [each for each in self.operands if not re.fullmatch(r"U?P\w", each)]
        first = operands if self.name.startswith(("SHFL", "LOP3", "ATOM")) else self.operands
        if not (target := _REGISTER.fullmatch(first[0])) or self.name.startswith("WARPSYNC"):
            return range(0)
        if columns := re.match(r".GMMA\.64x(\d+)", self.name):
            count = int(columns[1]) // 2
        elif re.search(r"\.128|LDSM.*\.4$|^.MMA", self.name):
            count = 4
        else:
            count = 2 if re.search(r"\.64|WIDE|LDSM.*\.2$|CS2R$", self.name) else 1
        return range(int(target[1]), int(target[1]) + count)

    @property
    def left_operand(self):
        found = "GMMA" in self.name and _REGISTER.fullmatch(self.operands[1])
        return range(int(found[1]), int(found[1]) + 4) if found else range(0)


def _parse(sass):
    """The instructions, and for each the positions of those that may run just before it."""
    code, labels = [], {}
    for line in sass.splitlines():
        if label := _LABEL.match(line):
            labels[label[0]] = len(code)
        elif found := _INSTRUCTION.search(line):
            code.append(Instruction(bool(found[1]), found[2], found[3].split(", ")))
    before = [[] for _ in range(len(code) + 1)]
    for at, (is_guarded, name, operands) in enumerate(code):
        if name.startswith("BRA"):
            before[labels[_LABEL.search(operands[-1])[0]]].append(at)
        if is_guarded or len(operands) > 1 or not name.startswith(("BRA", "EXIT")):
            before[at + 1].append(at)
    return code, before


def left_operand_writers(sass):
    """For each register on the left of each wgmma, the instructions whose result it may hold."""
    code, before = _parse(sass)
    written = [instruction.written for instruction in code]
    found = []
    for at, instruction in enumerate(code):
        for register in instruction.left_operand:
            pending, seen, writers = list(before[at]), set(), set()
            while pending:
                if (earlier := pending.pop()) not in seen:
                    seen.add(earlier)
                    if register in written[earlier]:
                        writers.add(earlier)
                    else:
                        pending += before[earlier]
            found.append((register, frozenset(writers)))
    return found


def overwritten_registers(sass):
    """Those that hold one dot's operand at first, and another dot's when the loop comes round."""
    found = left_operand_writers(sass)
    return sorted({r for r, ours in found for s, theirs in found if r == s and theirs < ours})

"""The text of one LLVM function. Repeated instructions are shared, and unused ones left out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

# An SSA name, the text of a float constant, or an integer constant.
Register = str | int

_NAME = re.compile(r"%v\d+")
_CONSTRAINTS = {
    "i1": "b",
    "i16": "h",
    "i32": "r",
    "i64": "l",
    "float": "f",
    "double": "d",
    "ptr": "l",
}


def quoted(text: str) -> str:
    """An LLVM string literal."""
    if not (text.isascii() and text.isprintable()) or '"' in text or "\\" in text:
        data = text.encode(errors="replace")
        text = "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
    return f'"{text}"'


class Writer:
    def __init__(self) -> None:
        self.block = "entry"
        self.suffix = ""  # the source location of the instructions being written
        self.globals: dict[str, str] = {}  # declarations and constants, by symbol
        self._allocas: list[str] = []
        self._lines: list[tuple[str, str, str, bool]] = []  # name, text, suffix, has an effect
        self._available: dict[str, str] = {}
        self._count = 0

    def pure(self, text: str) -> str:
        """The result of an instruction that depends only on its operands."""
        name = self._available.get(text)
        if name is None:
            name = self._available[text] = self.value(text)
        return name

    def value(self, text: str, effect: bool = False) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append((name, text, self.suffix, effect))
        return name

    def rewrite(self, name: str, text: str) -> None:
        """Completes a loop's phi, whose operands come later."""
        self._lines[int(name[2:])] = (name, text, self.suffix, True)

    def do(self, text: str) -> None:
        self._lines.append(("", text, self.suffix, True))

    def call(
        self, result: str, function: str, *arguments: tuple[str, Register], pure: bool = True
    ) -> str:
        if function not in self.globals:
            types = ", ".join(type for type, _ in arguments)
            self.globals[function] = f"declare {result} @{function}({types})"
        text = f"call {result} @{function}({', '.join([f'{t} {x}' for t, x in arguments])})"
        if result == "void":
            self.do(text)
            return ""
        return self.pure(text) if pure else self.value(text, effect=True)

    def pure_asm(self, text: str, result: str, type: str, *operands: Register) -> str:
        """A PTX instruction that LLVM must take as it is. Its operands have one type."""
        constraints = ",".join([f"={_CONSTRAINTS[result]}", *[_CONSTRAINTS[type]] * len(operands)])
        arguments = ", ".join(f"{type} {x}" for x in operands)
        return self.pure(
            f'call {result} asm "{text}", "{constraints}"({arguments}) readnone nounwind'
        )

    def frozen(self, type: str, x: Register) -> str:
        """Some value where `x` is undefined. LLVM would let that spread to whatever uses it."""
        return self.pure(f"freeze {type} {x}")

    def alloca(self, type: str) -> str:
        name = f"%cell{len(self._allocas)}"
        self._allocas.append(f"  {name} = alloca {type}")
        return name

    def string(self, text: str) -> str:
        """A generic pointer to a C string."""
        symbol, size = f"tinytriton_text{len(self.globals)}", len(text.encode(errors="replace")) + 1
        data = quoted(text + "\0")
        self.globals[symbol] = f"@{symbol} = private addrspace(1) constant [{size} x i8] c{data}"
        return f"addrspacecast (ptr addrspace(1) @{symbol} to ptr)"

    def labels(self, *stems: str) -> list[str]:
        self._count += 1
        return [f"{stem}{self._count}" for stem in stems]

    def start(self, label: str) -> None:
        self.block = label
        self._lines.append(("", f"{label}:", "", True))

    def jump(self, label: str) -> None:
        self.do(f"br label %{label}")

    def branch(self, condition: Register, if_true: str, if_false: str) -> None:
        self.do(f"br i1 {condition}, label %{if_true}, label %{if_false}")

    def phi(self, type: str, *incoming: tuple[Register, str]) -> Register:
        if all(value == incoming[0][0] for value, _ in incoming):
            return incoming[0][0]
        return self.value(f"phi {type} " + ", ".join([f"[{v}, %{b}]" for v, b in incoming]))

    @contextmanager
    def scope(self) -> Iterator[None]:
        """For code that may not run, whose results later code must not share."""
        size = len(self._available)
        yield
        while len(self._available) > size:
            self._available.popitem()

    @contextmanager
    def only_if(self, condition: Register) -> Iterator[None]:
        inside, after = self.labels("then", "after")
        self.branch(condition, inside, after)
        self.start(inside)
        with self.scope():
            yield
        self.jump(after)
        self.start(after)

    def body(self) -> list[str]:
        phis = (text for _, text, _, effect in self._lines if effect and text.startswith("phi"))
        used, lines = set(_NAME.findall(" ".join(phis))), []
        for name, text, suffix, effect in reversed(self._lines):
            if effect or name in used:
                used.update(_NAME.findall(text))
                indent = "" if text[-1] == ":" else "  "
                lines.append(f"  {name} = {text}{suffix}" if name else f"{indent}{text}{suffix}")
        return ["entry:", *self._allocas, *reversed(lines)]


class Asm:
    """One piece of inline PTX. Each method gives an operand's text; results must come first."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.results: list[str] = []
        self.inputs: dict[tuple[str, Register], str] = {}
        self.tied: list[tuple[int, Register]] = []

    def result(self, type: str, initial: Register | None = None) -> str:
        assert not self.inputs
        if initial is not None:
            self.tied.append((len(self.results), initial))
        self.results.append(type)
        return f"${len(self.results) - 1}"

    def input(self, type: str, register: Register) -> str:
        return self.inputs.setdefault((type, register), f"${len(self.results) + len(self.inputs)}")

    def guard(self, mask: Register) -> str:
        return "" if mask == 1 else f"@{self.input('i1', mask)} "

    def emit(self, text: str, removable: bool = False) -> list[Register]:
        """LLVM keeps these in order. ptxas knows what each does, and schedules them."""
        # A later instruction may read an input after an earlier one has written a result.
        output = "=&" if text.count(";") > 1 else "="
        constraints = [output + _CONSTRAINTS[type] for type in self.results]
        constraints += [_CONSTRAINTS[type] for type, _ in self.inputs]
        constraints += [str(index) for index, _ in self.tied]
        arguments = [*self.inputs, *((self.results[index], x) for index, x in self.tied)]
        target = f'sideeffect "{text}", "{",".join(constraints)}"'
        return call_asm(self.writer, target, self.results, arguments, removable)


def call_asm(
    writer: Writer,
    target: str,
    results: list[str],
    arguments: list[tuple[str, Register]],
    removable: bool,
) -> list[Register]:
    call = f"asm {target}({', '.join([f'{type} {x}' for type, x in arguments])}) convergent"
    if not results:
        writer.do(f"call void {call}")
        return []
    if len(results) == 1:
        return [writer.value(f"call {results[0]} {call}", not removable)]
    struct = writer.globals.setdefault(
        fields := ", ".join(results), f"%results{len(writer.globals)} = type {{{fields}}}"
    ).partition(" ")[0]
    whole = writer.value(f"call {struct} {call}", not removable)
    return [writer.value(f"extractvalue {struct} {whole}, {i}") for i in range(len(results))]


def braces(operands: list[str]) -> str:
    return "{" + ", ".join(operands) + "}"

"""YAML text to plain values that remember their lines, forgiving how people type expressions."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from tilespec.errors import CaseError

MAX_FILE_BYTES = 10_000_000
MAX_VALUES = 1_000_000  # in one file, once aliases are expanded

KeyPath = tuple[str | int, ...]

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,400}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|nan)", re.IGNORECASE)
_EXPRESSION_TOKEN = re.compile(r"""'[^'\n]*'|"[^"\n]*"|[][(){},\r\n\0]|:(?=\s)|\s#""")
_LONGEST_EXPRESSION = 10_000


@dataclass
class Document:
    """One YAML document, and the line on which each of its keys and list items stands."""

    value: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def line(self, *keys: str | int) -> int:
        """The line of the deepest of `keys` that exists."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys, 1)


class _Loader(yaml.SafeLoader):
    def scan_plain(self) -> yaml.ScalarToken:
        """Keep `cdiv(n, BLOCK)` whole between brackets, where YAML would split it at the comma."""
        length = _bracketed_length(self.buffer, self.pointer) if self.flow_level else 0
        if not length:
            return super().scan_plain()
        start, text = self.get_mark(), self.prefix(length)
        self.forward(length)
        return yaml.ScalarToken(text, True, start, self.get_mark())


def _bracketed_length(text: str, start: int) -> int:
    """The length of the expression at `start` if it has brackets and they balance, else 0."""
    depth, bracketed = 0, False
    for token in _EXPRESSION_TOKEN.finditer(text, start, start + _LONGEST_EXPRESSION):
        if token[0] in "([{":
            depth, bracketed = depth + 1, True
        elif depth and token[0] in ")]}":
            depth -= 1
        elif depth == 0 and token[0][0] not in "'\"":
            return len(text[start : token.start()].rstrip()) if bracketed else 0
    return 0


def read_documents(path: Path) -> list[Document]:
    """The non-empty documents of a file. Nothing in it is constructed but plain values."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CaseError(path, 1, "the file is over the limit of 10 MB; split it")
        data = path.read_bytes()
        nodes = list(yaml.compose_all(data, Loader=_Loader))
        _refuse_runaway_aliases(path, nodes)
        documents = [Document(lines={(): node.start_mark.line + 1}) for node in nodes]
        for node, document in zip(nodes, documents, strict=True):
            document.value = _plain(path, node, (), document.lines)
    except OSError as error:
        raise CaseError(path, 1, f"cannot read the file: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise _explain(path, error) from None
    except yaml.reader.ReaderError as error:
        line = data[: error.position].count(b"\n") + 1
        message = f"cannot read the text ({error.reason}); save the file as UTF-8"
        raise CaseError(path, line, message) from None
    except RecursionError:
        message = "values are nested too deeply, or an alias contains itself"
        raise CaseError(path, 1, message) from None
    return [document for document in documents if document.value is not None]


def _refuse_runaway_aliases(path: Path, roots: list[yaml.Node]) -> None:
    sizes: dict[int, int] = {}

    def size(node: yaml.Node) -> int:
        if id(node) not in sizes:
            children = [] if isinstance(node, yaml.ScalarNode) else node.value
            if isinstance(node, yaml.MappingNode):
                children = [value for _, value in children]
            sizes[id(node)] = 1 + sum(map(size, children))
        return sizes[id(node)]

    total = 0
    for root in roots:
        total += size(root)
        if total > MAX_VALUES:
            message = f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,}"
            raise CaseError(path, root.start_mark.line + 1, f"{message} values")


def _plain(path: Path, node: yaml.Node, keys: KeyPath, lines: dict[KeyPath, int]) -> Any:
    if not re.fullmatch(r"tag:yaml\.org,2002:[a-z]+", node.tag):
        raise CaseError(path, node.start_mark.line + 1, f"YAML tags are not allowed: {node.tag}")
    if isinstance(node, yaml.ScalarNode):
        if node.style in ("|", ">"):
            lines[keys] = node.start_mark.line + 2  # the text starts under its key
        return node.value if node.style else _scalar(node.value)
    if isinstance(node, yaml.SequenceNode):
        lines.update({(*keys, i): item.start_mark.line + 1 for i, item in enumerate(node.value)})
        return [_plain(path, item, (*keys, i), lines) for i, item in enumerate(node.value)]
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise CaseError(path, line, "a key must be a name; put quotes around an expression")
        if key.value == "<<":
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise CaseError(path, line, "`<<` merges mappings only")
                merged = _plain(path, source, keys, {}) | merged
        elif key.value in own:
            first = lines[*keys, key.value]
            raise CaseError(path, line, f"the key `{key.value}` is repeated from line {first}")
        else:
            lines[*keys, key.value] = line
            own[key.value] = _plain(path, value, (*keys, key.value), lines)
    return merged | own


def _scalar(text: str) -> Any:
    """YAML 1.2's reading, in which `1e-3` is a number and `no` is a word."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else text


def _explain(path: Path, error: yaml.MarkedYAMLError) -> CaseError:
    mark, problem = error.problem_mark, error.problem or ""
    assert mark is not None
    if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
        mark = error.context_mark  # where the unfinished thing starts
    lines = (mark.buffer or "").rstrip("\0").splitlines()
    text = lines[mark.line] if mark.line < len(lines) else ""
    entry = re.fullmatch(r"\s*(?:- )?([\w-]+):\s+(\S.*?)\s*", text)
    if "\\t" in problem or re.match(r" *\t", text):
        advice = "YAML does not allow a tab here; use spaces"
    elif "\xa0" in "".join(lines[max(mark.line - 1, 0) : mark.line + 1]):
        advice = "this line or the one before has a no-break space; use ordinary spaces"
    elif text.startswith("```"):
        advice = "remove the Markdown fences around the case"
    elif "undefined alias" in problem:
        advice = "define the anchor earlier in the same case; none lasts past `---`"
    elif text.lstrip().startswith(("@", "kernel: @")):
        advice = "write `kernel: |` and indent the source under it"
    elif entry and mark.column >= entry.start(2):
        quoted = "'" + entry[2].replace("'", "''") + "'"
        advice = f"if this is one expression, put quotes around it: {entry[1]}: {quoted}"
        if entry[2][0] in "[{":
            advice = f"close each bracket and put quotes around each expression inside; {advice}"
    else:
        advice = "check the indentation, and put quotes around any expression on this line"
    return CaseError(path, mark.line + 1, f"{problem}: {advice}")

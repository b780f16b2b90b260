"""Files as people save and type them, and files past the limits."""

import json

import pytest

from tilespec import CaseError, Instance, load_cases
from tilespec.discovery import is_case_file
from tilespec.schema import CaseSpec

CLEAN = """\
title: Scale
kernel: |
  @triton.jit
  def scale(x, out, n, factor, BLOCK: tl.constexpr):
      i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
      tl.store(out + i, tl.load(x + i, mask=i < n) * factor, mask=i < n)
params:
  n: [3, 70]
  factor: [0.001]
constexpr:
  BLOCK: [32]
grid: ["cdiv(n, BLOCK)"]
inputs:
  x: {shape: [n], dtype: float16}
outputs:
  out:
    expect: "np.multiply(x, factor)"
"""


def meaning(path):
    (case,) = load_cases(path)
    instances = [Instance(case, combination) for combination in case.combinations()]
    return [
        (
            i.combination.names,
            i.grid,
            i.inputs["x"].tobytes(),
            i.expectations["out"].expect.tobytes(),
        )
        for i in instances
    ]


def edited(*pairs):
    text = CLEAN
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text.encode()


UNTIDY = {
    "crlf": edited("\n", "\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "no final newline": CLEAN.rstrip().encode(),
    "empty documents": f"---\n{CLEAN}---\n# nothing\n".encode(),
    "comma in a list": edited('"cdiv(n, BLOCK)"', "cdiv(n, BLOCK)"),
    "comma in a mapping": edited('\n    expect: "', " {expect: ", 'factor)"', "factor)}"),
    "exponent": edited("0.001", "1e-3"),
    "bare values": edited("[32]", "32", '["cdiv(n, BLOCK)"]', "cdiv(n, BLOCK)", "[n]", "n"),
    "fp16": edited("float16", "fp16"),
    "tl.float16": edited("float16", "tl.float16"),
    "np.float16": edited("float16", "np.float16"),
    "anchor": edited("[32]", "&b [32]"),
    "empty key": edited("grid:", "launch:\ngrid:"),
}  # fmt: skip


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_file_means_the_same(write, form):
    path = write(UNTIDY[form], "untidy.yml")
    assert is_case_file(path)
    assert meaning(path) == meaning(write(CLEAN))


def test_an_accent_gives_the_same_inputs_however_it_is_encoded(write):
    composed, decomposed = (edited("Scale", title) for title in ("\xc9", "E\u0301"))
    assert meaning(write(composed)) == meaning(write(decomposed))


def test_words_that_old_yaml_reads_as_booleans_are_names(write):
    (case,) = load_cases(write(edited("params:\n", "params:\n  on: -inf\n  no: off\n")))
    params = case.combinations()[0].params
    assert (params["on"], params["no"]) == (float("-inf"), "off")


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
WIDE = "".join(f"  p{i}: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]\n" for i in range(20))
MISTAKES = {
    "unknown key": (edited("constexpr:\n", "constexp:\n"), 10, "did you mean `constexpr`"),
    "repeated key": (edited("  factor: [", "  n: ["), 9, "repeated from line 8"),
    "tab": (edited("  BLOCK: [", "\tBLOCK: ["), 11, "tab"),
    "unbound argument": (edited("  factor:", "  facter:"), 3, "did you mean `facter`"),
    "needs quotes": (edited('"np.multiply(x, factor)"', "[1] * n"), 17, "put quotes"),
    "unknown dtype": (edited("float16", "flaot16"), 14, "did you mean `float16`"),
    "checks nothing": (CLEAN.partition("outputs")[0].encode(), 1, "checks nothing"),
    "nothing left": (edited("grid:", "where: n < 0\ngrid:"), 12, "every combination"),
    "repeated title": (f"{CLEAN}---\n{CLEAN}".encode(), 19, "repeated from line 1"),
    "no-break space": (edited("title: ", "title:\xa0"), 2, "no-break space"),
    "markdown fence": (f"```yaml\n{CLEAN}```\n".encode(), 1, "Markdown fences"),
    "python tag": (edited("[32]", "!!python/name:os.getcwd ''"), 11, "tags are not allowed"),
    "not utf-8": (CLEAN.replace("Scale", "Échelle").encode("latin-1"), 1, "save the file as UTF-8"),
    "huge sweep": (edited("params:\n", "params:\n" + WIDE), 8, "the limit is 100,000"),
    "huge file": (CLEAN.encode() + b"#" * 10_000_000, 1, "limit of 10 MB"),
    "runaway aliases": (LAUGHS.encode(), 1, "aliases expanded"),
    "alias in itself": (b"title: &a [*a]\n", 1, "contains itself"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gets_its_line_and_cause(write, mistake):
    content, line, cause = MISTAKES[mistake]
    with pytest.raises(CaseError) as caught:
        meaning(write(content))
    assert cause in caught.value.message
    assert caught.value.line == line


@pytest.mark.parametrize(
    "text",
    ["title: My site\ntheme: dark\n", "kernel: linux-6.1\noutputs: [iso]\n", "{{ not: yaml", ""],
)
def test_other_yaml_is_left_alone(write, text):
    assert not is_case_file(write(text))


def test_the_schema_lists_every_key_and_no_other(command):
    schema = json.loads(command("schema", status=0))
    assert list(schema["properties"]) == list(CaseSpec.model_fields)
    assert schema["additionalProperties"] is False
    assert schema["required"] == ["title"]

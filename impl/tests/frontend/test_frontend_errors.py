"""How errors read, and that bad kernels end in nothing else. spec/errors has the gallery."""

import ast
import re
from pathlib import Path

import pytest
from frontend_support import build, define, kernel_of
from measure_limits import long_kernel
from mutation_fuzzer import fuzz

import tinytriton.language as tl
from tinytriton import frontend
from tinytriton.errors import KernelError


def refusal(kernel):
    with pytest.raises(KernelError) as caught:
        build(kernel)
    return caught.value


def test_an_error_underlines_its_expression_and_lists_the_calls():
    source = """
    @triton.jit
    def product(é):
        return 1 + tl.dot(é, é)

    @triton.jit
    def kernel():
        product(tl.zeros((16, 32), tl.float16))
    """
    text = re.sub(r"<kernel \d+>", "k.py", str(refusal(define(source)["kernel"])))
    assert text.splitlines() == [
        "k.py:4:16: shape error: tl.dot needs equal inner sizes, but got fp16[16, 32] and "
        "fp16[16, 32] [dot.shapes]",
        "    return 1 + tl.dot(é, é)",
        "               ^^^^^^^^^^^^",
        "  called from k.py:8:5, in kernel",
        "  hint: tl.trans(b) swaps its axes",
    ]


def test_endless_recursion_lists_its_call_once():
    text = str(refusal(kernel_of("kernel(x, n)")))
    assert len(text.splitlines()) < 8
    assert "[limits.calls]" in text


def test_calls_that_double_at_each_level_meet_the_size_limit():
    source = """
    @triton.jit
    def kernel(DEPTH: tl.constexpr):
        if DEPTH < 50:
            kernel(DEPTH + 1)
            kernel(DEPTH + 1)
    """
    assert refusal(define(source)["kernel"]).clause == "limits.unrolled"


def test_a_deep_expression_is_refused_and_a_long_one_is_not():
    assert refusal(kernel_of("y = " + "-" * 700 + "n")).clause == "limits.nesting"
    assert len(build(kernel_of("y = n" + " + n" * 700)).body.ops) == 701


def test_a_jit_function_is_not_an_endless_sequence():
    assert "not iterable" in refusal(kernel_of("tl.tuple_type(kernel)")).message


def test_a_long_kernel_with_many_parameters_compiles():
    assert len(build(long_kernel(1500)).body.args) == 130


def test_the_language_outside_a_kernel_says_so():
    with pytest.raises(KernelError, match="only inside a kernel"):
        tl.arange(0, 16)


def test_mutated_kernels_and_ir_are_accepted_or_refused_clearly():
    counts, findings = fuzz(seed=0, trials=range(120))
    assert findings == []
    assert len(counts) == 4  # both targets saw both outcomes


def test_every_clause_that_an_error_cites_is_in_the_spec():
    package = Path(frontend.__file__).parents[1]
    pages = "".join(page.read_text() for page in Path(__file__).parents[3].glob("spec/*/README.md"))
    cited = {
        node.value
        for path in [*package.glob("frontend/*.py"), *package.glob("language/*.py")]
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and re.fullmatch(r"[a-z]{2,}\.[a-z\d-]+", str(node.value))
    }
    assert len(cited) > 50
    assert {each for each in cited if f"**`{each}`**" not in pages and each[:3] != "tl."} == set()

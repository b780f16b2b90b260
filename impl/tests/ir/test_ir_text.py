"""The printer, the parser and the verifier."""

import random

import pytest

from tinytriton.errors import CompilerBugError, KernelError
from tinytriton.ir.parser import parse_kernel
from tinytriton.ir.printer import print_kernel
from tinytriton.ir.verifier import verify

TEXT = """\
kernel sample(%x: *f32 divisor 16, %table: **i8, %n: i32) {threads=128, shared_bytes=0} {
  %0 = const {value=0} : i32
  %1 = const {value=-inf} : f32[4x8]
  %2 = const {value=-0.0} : f32
  barrier
  %3 = permute %1 {order=(1, 0)} : f32[8x4]
  %total = for %0, %n, %n, %2 {unroll=None} : f32 (%i: i32, %total.1: f32) {
    %4 = lt %i, %n : i1
    %5 = if %4 : f32 {
      print %i {prefix="it's # {\\n", hex=False}
      yield %total.1
    } {
      %6 = const {value=1e-07} : f32
      yield %6
    }
    yield %5
  }
  %7 = reduce %3 {axis=0} : f32[4] (%8: f32, %9: f32) {
    %10 = max %8, %9 {nan=True} : f32
    yield %10
  }
  yield
}
"""


def test_text_round_trips():
    kernel = parse_kernel(TEXT)
    verify(kernel, "tile")
    assert print_kernel(kernel) == print_kernel(kernel.clone()) == TEXT


def test_text_as_people_save_it_reads_the_same():
    typed = "\ufeff# a comment\r\n" + TEXT.replace("\n", "  \r\n\r\n").replace("  %", "\t%")
    assert print_kernel(parse_kernel(typed)) == TEXT


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("lt %i, %n", "lt %i, %m", 8, "%m is not defined here"),
        ("yield %5", "yield %6", 16, "%6 is not defined here"),
        ("%2 = const", "%1 = const", 4, "%1 is already defined"),
        (": f32[8x4]", ": float", 6, "`float` is not one of"),
        (" : i1", "", 8, "1 results but 0 types"),
        ("divisor 16", "divisor 12", 1, "power of two"),
        ("value=0", "value=open('f')", 2, "expected a number"),
        ("value=0", "value=" + "(" * 5000, 2, "expected a number"),
        ("barrier", "if %0 {" * 5000, 5, "nest more than 100 deep"),
        ("  yield\n}\n", "", 22, "found the end of the text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistake_is_located(old, new, line, message):
    with pytest.raises(KernelError, match=message) as caught:
        parse_kernel(TEXT.replace(old, new))
    assert (caught.value.kind, caught.value.location.line) == ("syntax", line)


def test_damaged_text_parses_or_gets_a_syntax_error():
    rng, refused = random.Random(3), 0
    for _ in range(600):
        start = rng.randrange(len(TEXT))
        noise = "".join(rng.choices("%{}()[],:=*'\"\\ \n\0x09.-e²", k=rng.randrange(4)))
        try:
            parse_kernel(TEXT[:start] + noise + TEXT[start + rng.choice([0, 1, 9, 999]) :])
        except KernelError as error:
            refused += "syntax error" in str(error)
    assert refused > 400


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("barrier", "fence", "no such op"),
        ("lt %i, %n", "lt %i", r"its operands are \(a, b\)"),
        ("lt %i, %n", "lt %i, %2", "element types do not fit"),
        (" {order=(1, 0)}", "", "needs the attribute order"),
        ("f32[8x4]", "f32[4x8]", "its types break"),
        ("yield %5", "yield %i", "yielded values include a i32"),
        ("  yield\n}", "}", "does not end in a yield"),
    ],
)
def test_verifier_names_the_fault(old, new, message):
    with pytest.raises(CompilerBugError, match=message):
        verify(parse_kernel(TEXT.replace(old, new)), "tile")

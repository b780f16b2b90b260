import numpy as np
import pytest
from explain_support import explained, halves, matmul, rows

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.codegen.toolchain import find_disassembler
from tinytriton.explain import as_html, as_text, record
from tinytriton.explain.listings import Row, diff, parse_sass
from tinytriton.explain.text import PARTS

ACCESSES = {
    "tile": ("= load", " store "),
    "optimised": ("= load", " store "),
    "thread": ("= load", " store "),
    "llvm": ("ld.global", "st.global"),
    "ptx": ("ld.global", "st.global"),
    "sass": ("LDG", "STG"),
}


@pytest.mark.parametrize("stage", ACCESSES)
def test_each_stage_is_linked_to_its_lines(stage):
    if stage == "sass" and not find_disassembler():
        pytest.skip("needs nvdisasm")
    about = explained(rows, (1,), halves(), halves(), 1024, 1)
    for instruction, call in zip(ACCESSES[stage], ("tl.load", "tl.store"), strict=True):
        (place,) = {row.place for row in about.listing(stage) if instruction in row.text}
        assert call in about.source.lines[place]


def test_equal_line_numbers_in_two_files_are_kept_apart(tmp_path):
    head = "import triton\nimport triton.language as tl\n"
    (tmp_path / "helper.py").write_text(f"{head}\n@triton.jit\ndef get(x):\n    return tl.load(x)")
    main = tmp_path / 'caf\u00e9 "main".py'
    main.write_text(
        f"{head}import helper\n@triton.jit\ndef put(x):\n    tl.store(x + 1, helper.get(x))"
    )
    about = explained(triton.load_module(main).put, (1,), halves())
    for stage in ("llvm", "ptx"):
        places = [row.place for row in about.listing(stage) if ".global" in row.text]
        assert places == [(str(tmp_path / "helper.py"), 6), (str(main), 6)]
    sass = f'//## File "{tmp_path}/helper.py", line 6\n  /*0070*/   @P0 LDG.E R2, [R2.64] ;\n'
    assert parse_sass(sass, about.source) == [("  @P0 LDG.E R2, [R2.64]", places[0], "")]


def test_a_diff_holds_only_what_its_pass_changed():
    @triton.jit
    def unused(x):
        tl.exp(tl.program_id(0).to(tl.float32))
        tl.store(x, tl.load(x + 1))

    about = explained(unused, (1,), halves())
    (step,) = (step for step in about.steps if step.name == "dce")
    changed = [(row.sign, row.text.split()[2]) for row in step.diff if row.sign in "+-"]
    assert changed == [("-", "program_id"), ("-", "cast"), ("-", "math")]


def test_passes_are_shown_by_their_present_and_their_released_names():
    with record() as recording:
        triton.jit(matmul.fn)[(1,)](halves(), halves(), np.zeros(4096, np.float32), 128)
    assert as_text(recording, ["roles"]) == as_text(recording, ["warp-specialize"])
    for name in ("roles", "threads", "barriers"):
        assert name in PARTS
        assert "|+" in as_text(recording, [name])


def test_a_long_diff_is_exact():
    before = [Row(f"row {number}") for number in range(5000)]
    after = [row for number, row in enumerate(before) if number % 7] + [Row("new")]
    changed = [(row.sign, row.text) for row in diff(before, after) if row.sign in ("+", "-")]
    assert changed == [*(("-", row.text) for row in before[::7]), ("+", "new")]


def test_pictures_match_the_hardware_s_documented_layouts():
    about = explained(matmul, (1,), halves(), halves(), np.zeros(4096, np.float32), 128)
    accumulator = next(tile.picture for tile in about.tiles if tile.title.startswith("dot"))
    for row, column in np.ndindex(64, 64):  # the PTX manual's figure for wgmma's D
        thread = row // 16 * 32 + row % 8 * 4 + column % 8 // 2
        register = column // 8 * 4 + row % 16 // 8 * 2 + column % 2
        assert accumulator.cells[row][column] == (thread, register)
    operand = next(tile.picture for tile in about.tiles if tile.picture.is_shared)
    for row, chunk in np.ndindex(64, 8):  # the 128-byte swizzle
        assert operand.cells[row][chunk] == (row * 128 + (chunk ^ row % 8) * 16,)


def test_every_recompile_has_its_reason_but_only_some_are_explained():
    kernel = triton.jit(rows.fn)
    with record() as recording:
        for power in (*range(10), 0):
            kernel[(1,)](halves(), halves(), 16, 1, BLOCK=1 << power)
    text = as_text(recording, ["compiles"])
    assert "`BLOCK` is 512, was 256" in text
    assert text.count("== rows") == 8


def test_a_kernel_that_was_only_warmed_up_is_explained():
    with record() as recording:
        triton.jit(rows.fn).warmup(tl.float16, tl.float16, 1001, 1)
    text = as_text(recording)
    assert "never launched" in text
    assert "`stride` is not known to be a multiple of 8" in " ".join(text.split())


def test_a_kernel_too_large_for_a_gpu_still_runs_and_says_so():
    x, out = halves(1 << 18), np.zeros(1 << 18, np.float16)
    with record() as recording:
        triton.jit(rows.fn)[(1,)](x, out, 16, 1, BLOCK=1 << 18)
    assert out.all()
    assert "A GPU could not run it" in as_text(recording)
    assert "registers in each thread" in as_html(recording)

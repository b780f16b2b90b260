"""`tilespec record`: what it writes passes as it is, and fails once the kernel changes."""

import numpy as np
import pytest

from tilespec import Instance, load_cases
from tilespec.backends import load_backend
from tilespec.judging import judge
from tilespec.kernels import forget_kernels

LIBRARY = """
    import triton
    import triton.language as tl

    SHIFT = tl.constexpr(1.0)

    @triton.jit
    def shifted(x):
        return x + SHIFT

    @triton.autotune([triton.Config({"B": 32}), triton.Config({"B": 64})], key=[])
    @triton.jit
    def gather(table, rows, out, total, n, stride, scale, ACT: tl.constexpr, B: tl.constexpr):
        i = tl.program_id(0) * B + tl.arange(0, B)
        x = tl.load(table + tl.load(rows + i, mask=i < n, other=0) * stride).to(tl.float32)
        tl.store(out + i, ACT(x) * scale, mask=i < n)
        tl.atomic_add(total, tl.sum(tl.where(i < n, x, 0.0)))
    """
DRIVER = """
    import sys
    import numpy as np
    from ml_dtypes import bfloat16
    from lib.ops import gather, shifted

    size = int(sys.argv[1])
    table = np.random.default_rng(0).normal(5, 3, (size, 3)).astype(bfloat16)[:, 1]
    for n, scale in [(40, 0.5), (40, 0.25), (size // 8, 0.5)]:
        rows, out = np.arange(n, dtype=np.int16)[::-1] * 2, np.zeros(size, np.float32)
        arguments = table, rows, out, np.ones(1, np.float32), n, 3, scale, shifted
        gather[lambda meta: (-(-n // meta["B"]),)](*arguments)
    """


def instances(folder):
    cases = [case for file in sorted(folder.glob("*.yaml")) for case in load_cases(file)]
    return [Instance(case, each) for case in cases for each in case.combinations()]


def failures(folder):
    forget_kernels()
    backends = map(load_backend, ("interpreter", "simulator"))
    verdicts = [judge(each, backend) for backend in backends for each in instances(folder)]
    assert verdicts
    return [verdict.message for verdict in verdicts if verdict.status != "passed"]


def test_a_library_s_launches_become_cases_that_follow_its_edits(write, command, tmp_path):
    write(LIBRARY, "lib/ops.py")
    write(DRIVER, "drive.py")
    out = tmp_path / "cases"
    assert "2 written" in command("record", "drive.py", 80, "--out", out, status=0)
    assert failures(out) == []
    first = max(instances(out), key=lambda instance: instance.names["n"])
    spec, table = first.case.spec, first.inputs["table"]
    assert "SNAPSHOT" in first.case.path.read_text()
    assert (spec.kernel, first.grid) == ("lib.ops:gather", (2,))
    assert (table.shape, table.strides, table.dtype.name) == ((80,), (6,), "bfloat16")
    assert list(first.inputs["rows"]) == list(range(78, -1, -2))
    assert "total" in spec.inputs and "out" not in spec.inputs
    assert first.expectations["out"].mask.sum() == 40
    assert len(first.case.workload_combinations(first.case.path.stem)) == 1

    write(LIBRARY.replace("(1.0)", "(2.0)"), "lib/ops.py")
    assert "2 kept" in command("record", "drive.py", 80, "--out", out, status=0)
    assert [message[:4] for message in failures(out)] == ["out:"] * 4


def test_large_arrays_stay_within_the_size(write, command, tmp_path):
    write(LIBRARY, "lib/ops.py")
    write(DRIVER, "drive.py")
    options = ("--out", "cases", "--max-size", 0.01)
    command("record", *options, "--", "drive.py", 8000, status=0)
    assert max(file.stat().st_size for file in (tmp_path / "cases").iterdir()) < 10_000
    assert failures(tmp_path / "cases") == []
    table = instances(tmp_path / "cases")[0].inputs["table"].astype(np.float32)
    assert table.shape == (8000,) and table.mean() == pytest.approx(5, abs=0.3)
    write(LIBRARY.replace("(1.0)", "(2.0)"), "lib/ops.py")
    assert len(failures(tmp_path / "cases")) == 4
    printed = command("record", "drive.py", 80_000, *options, "--per-kernel", 2, status=1)
    assert "not recorded: its integer arrays need --max-size" in printed


SCRIPT = """
    import math, os, types
    import numpy as np
    import triton
    import triton.language as language
    from triton.language import exp2
    from triton.tools.tensor_descriptor import TensorDescriptor
    from lib import ops

    LIMITS = np.iinfo(np.int8)

    def make(power):
        @triton.jit
        def kernel(tiles, pair, same, absent, KIND: language.constexpr, MODE: language.constexpr,
                   TOP: language.constexpr = LIMITS.max):
            i = language.arange(0, 8)
            tiles.store([0, 0], ops.shifted(tiles.load([0, 0])) * power)
            if MODE == "on" and absent is None:
                x = language.load(pair[0] + i).to(KIND) * pair[1]
                language.store(same + i, exp2(x.to(language.float32)) + math.pi * TOP)
        return kernel

    @triton.jit
    def overrun(x):
        language.store(x + 1, 0)

    for power in map(language.constexpr, (2, 3)):
        x, y = np.ones((8, 8), np.float32), np.linspace(0, 1, 12, dtype=np.float32)
        tiles = TensorDescriptor.from_tensor(x, [8, 8])
        make(power)[(1,)](tiles, (y[1:9], 2), y[3:11], None, language.float16, "on")
    overrun[(1,)](np.zeros(1))
    """


def test_a_kernel_that_cannot_be_imported_is_copied(write, command, tmp_path):
    write(LIBRARY, "lib/ops.py")
    printed = command("record", write(SCRIPT, "script.py"), "--out", "cases", status=1)
    assert "2 written, 1 not recorded" in printed and "is out of bounds" in printed
    for file in ("script.py", "lib/ops.py"):
        (tmp_path / file).unlink()
    assert failures(tmp_path / "cases") == []
    found = instances(tmp_path / "cases")
    assert {each.expectations["tiles_base"].expect[0, 0] for each in found} == {4, 6}
    assert np.shares_memory(found[0].inputs["same"], found[0].inputs["pair"][0])
    assert len(list((tmp_path / "cases").iterdir())) == 6


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.py", "--out", "cases"], "there is no file absent.py"),
        (["empty.py", "--out", "cases"], "before it launched a kernel"),
        (["empty.py", "--out", "empty.py/cases"], "cannot write"),
    ],
)
def test_a_recording_that_cannot_happen(write, command, words, cause):
    write("", "empty.py")
    assert cause in command("record", *words, status=2)

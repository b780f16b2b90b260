"""Cases for a library as people write one: a package, autotuning, PyTorch and host functions."""

import importlib.util
import sys
import textwrap

import numpy as np
import pytest

from tilespec import CaseError, Instance, load_cases, load_kernel
from tilespec.backends import load_backend
from tilespec.discovery import is_case_file
from tilespec.judging import judge

HEAD = "import triton\nimport triton.language as tl\n"
DOUBLE = """
@triton.jit
def double(x, out):
    i = tl.arange(0, 32)
    tl.store(out + i, twice(tl.load(x + i)))
"""
DOUBLING = "inputs: {x: {shape: [32]}}\noutputs: {out: {expect: x + x}}\n"
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


@pytest.fixture
def verdicts(write):
    """The verdict on each combination of a case, by label."""

    def verdicts(*parts, backend="interpreter", name="tests/case.yaml"):
        path = write("title: T\n" + "".join(map(textwrap.dedent, parts)), name)
        assert is_case_file(path)
        (case,) = load_cases(path)
        return {
            c.label: judge(Instance(case, c), load_backend(backend)) for c in case.combinations()
        }

    return verdicts


def statuses(verdicts):
    return {label: verdict.status for label, verdict in verdicts.items()}


def assert_pass(verdicts):
    assert [each.message for each in verdicts.values() if each.status != "passed"] == []


def write_package(write, root, imports, twice="x + x"):
    write("from .ops.double import double as exported\n", f"{root}pkg/__init__.py")
    write("", f"{root}pkg/ops/__init__.py")
    write(f"{HEAD}@triton.jit\ndef twice(x):\n    return {twice}\n", f"{root}pkg/common.py")
    write(f"{HEAD}{imports}\n{DOUBLE}", f"{root}pkg/ops/double.py")


@pytest.mark.parametrize(
    ("root", "imports", "kernel"),
    [
        ("", "from ..common import twice", "../pkg/ops/double.py:double"),
        ("", "from pkg.common import twice", "../pkg/ops/double.py:double"),
        ("", "import pkg.common as c; twice = c.twice", "pkg.ops.double:double"),
        ("src/", "from pkg import common; twice = common.twice", "pkg.ops.double::double"),
        ("", "from ..common import twice", "pkg:exported"),
        (
            "",
            "import importlib; twice = importlib.import_module('pkg.common').twice",
            "pkg:exported",
        ),
    ],
)
def test_a_kernel_in_a_package(write, verdicts, tmp_path, root, imports, kernel):
    write_package(write, root, imports)
    assert_pass(verdicts(f"kernel: {kernel}\n", DOUBLING))
    assert "pkg" not in sys.modules
    assert not list(tmp_path.rglob("*.pyc"))


def test_two_checkouts_of_a_package_stay_apart(write, verdicts):
    for root, twice in (("old/", "x + x"), ("new/", "x * x")):
        write_package(write, root, "from pkg.common import twice", twice)
    case = ("kernel: pkg.ops.double:double\n", DOUBLING)
    found = [verdicts(*case, name=f"{root}/case.yaml")[""].status for root in ("old", "new")]
    assert found == ["passed", "failed"]


def test_a_file_that_needs_only_its_sibling_does_not_run_its_package(write, verdicts):
    write_package(write, "", "from helper import twice")
    write("raise ImportError('needs a GPU')", "pkg/__init__.py")
    write(f"{HEAD}@triton.jit\ndef twice(x):\n    return x + x\n", "pkg/ops/helper.py")
    assert_pass(verdicts("kernel: ../pkg/ops/double.py:double\n", DOUBLING))


@pytest.mark.parametrize("folder", ["checkout", "site-packages"])
def test_another_library_s_helpers(write, verdicts, tmp_path, monkeypatch, folder):
    from tilespec.importing import _dependents_of_triton

    write_package(write, f"{folder}/", "from ..common import twice")
    write("Name: pkg\nRequires-Dist: triton>=3", f"{folder}/pkg-1.dist-info/METADATA")
    write("pkg/__init__.py,,", f"{folder}/pkg-1.dist-info/RECORD")
    write(f"{HEAD}from pkg.common import twice\n{DOUBLE}", "tests/mine.py")
    monkeypatch.syspath_prepend(tmp_path / folder)
    _dependents_of_triton.cache_clear()
    assert_pass(verdicts("kernel: mine:double\n", DOUBLING))


def test_a_jit_function_as_a_constant(write, verdicts):
    write_package(write, "", "from ..common import twice")
    source = textwrap.indent(DOUBLE.replace("out)", "out, twice: tl.constexpr)"), "  ")
    assert_pass(verdicts(f"kernel: |{source}constexpr: {{twice: pkg.common:twice}}\n", DOUBLING))


def tuned(options="", heuristics="{}", body="pass", mask="i < n", hook="None"):
    return f"""
    kernel: |
      configs = [triton.Config({{"B": 32 * w}}, num_warps=w, pre_hook={hook}) for w in (1, 4)]

      @triton.autotune(configs, key=[], {options})
      @triton.heuristics({heuristics})
      @triton.jit
      def copy(x, out, n, B: tl.constexpr, STEP: tl.constexpr = 0):
          {body}
          i = tl.program_id(0) * B + tl.arange(0, B)
          tl.store(out + i, tl.load(x + i, mask={mask}), mask={mask})
    inputs: {{n: 64, x: {{shape: [n]}}}}
    outputs: {{out: {{expect: x}}}}
    """


GRID, SMALL, LARGE = "grid: cdiv(n, B)\n", "B=32,num_warps=1", "B=128,num_warps=4"


@pytest.mark.parametrize("backend", ["interpreter", "simulator"])
def test_each_config_is_an_item(verdicts, backend):
    found = verdicts(tuned(mask="None"), GRID, backend=backend)
    assert statuses(found) == {SMALL: "passed", LARGE: "failed"}
    assert "bounds" in found[LARGE].message


@pytest.mark.parametrize(
    ("pin", "labels"),
    [
        ("config: {B: 32}", [SMALL]),
        ("config: [{B: 32}, {num_warps: 4}]", [SMALL, LARGE]),
        ("where: B > 64", [LARGE]),
        ("constexpr: {B: 128}", ["num_warps=4"]),
        ("constexpr: {B: 16}\nlaunch: {num_warps: 2}", [""]),
    ],
)
def test_a_config_can_be_pinned(verdicts, pin, labels):
    assert statuses(verdicts(tuned(), GRID, pin)) == dict.fromkeys(labels, "passed")


@pytest.mark.parametrize(
    "step",
    ["a['B'] * a['out'].ndim", pytest.param("a['B'] * a['x'].stride(0)", marks=needs_torch)],
)
def test_the_grid_sees_the_heuristics(verdicts, step):
    assert_pass(verdicts(tuned(heuristics=f"{{'STEP': lambda a: {step}}}"), "grid: cdiv(n, STEP)"))


def test_what_the_autotuner_would_not_run_is_not_applicable(verdicts):
    prune = "prune_configs_by={'early_config_prune': lambda c, a, **k: c[: a['n'] // 64]}"
    for case in (tuned(prune, mask="None"), tuned(body="tl.static_assert(B < 64)")):
        assert statuses(verdicts(case, GRID)) == {SMALL: "passed", LARGE: "not-applicable"}
    none_fits = verdicts(tuned(body="tl.static_assert(B < 2)"), GRID)
    assert statuses(none_fits) == {SMALL: "failed", LARGE: "failed"}


def test_a_config_s_hook_runs_first(verdicts):
    case = tuned(hook="lambda a: a['out'].fill(0)", mask="i < 0").replace(
        "expect: x", "expect: x * x * 0"
    )
    assert_pass(verdicts(case, GRID))


def test_a_benchmark_searches_the_configs_unless_it_chooses_its_own(write):
    def searched(more):
        text = (
            f"title: T{textwrap.dedent(tuned())}{GRID}benchmark: {{workloads: {{w: {{}}}}, {more}}}"
        )
        (case,) = load_cases(write(text))
        found = case.workload_combinations("w")
        return {c.label: Instance(case, c).arguments({}).get("num_warps") for c in found}

    assert searched("") == {SMALL: 1, LARGE: 4}
    assert searched("configs: {B: [32, 64]}") == {"B=32": None, "B=64": None}


STATS = """
kernel: |
  @triton.jit
  def stats(x, low, high):
      values = tl.load(x + tl.arange(0, 8))
      tl.store(low, tl.min(values))
      tl.store(high, tl.max(values))
"""
X = "inputs: {x: {shape: [8], dtype: bfloat16}}\n"
IN_NUMPY = """
import numpy as np
def both(x): return np.min(x), np.max(x)
def named(x): return {"high": x.max(), "low": x.min()}
def extreme(values, sign=1):
    values *= sign
    return np.max(values) * sign
def ramp(size): return np.linspace(-1, 1, size)
def make(rng, size=8): return {"x": rng.random(size, np.float32), "unused": np.random.rand()}
"""
IN_PYTORCH = """
import torch
def both(x): return torch.aminmax(x)
def named(x): return {"high": x.amax(), "low": x.amin()}
def extreme(values, sign=1): return values.mul_(sign).amax() * sign
def ramp(size): return torch.linspace(-1, 1, size)
def make(device, size=8): return {"x": torch.randn(size + 3, device=device).bfloat16()[3:]}
"""


@pytest.mark.parametrize("code", [IN_NUMPY, pytest.param(IN_PYTORCH, marks=needs_torch)], ids=len)
@pytest.mark.parametrize(
    "keys",
    [
        X + "expect: ref.py:both\noutputs: [low, high]",
        X + "outputs: {low: {expect: ref:named}, high: {expect: ref:named}}",
        X + "outputs: {low: {expect: ref:extreme(x, sign=-1)}, high: {expect: ref.py:both(x)[1]}}",
        X
        + "expect:\n- ref:extreme(x, -1)\n- ref:extreme(x)\noutputs:\n- low: {dtype: bf16}\n- high",
        "inputs: ref.py:make\nexpect: x.min(), x.max()\noutputs: {low: , high: }",
        "inputs: {x: ref:ramp(8)}\nexpect: ref:both\noutputs: low, high",
    ],
)
def test_functions_give_inputs_and_expected_values(write, verdicts, code, keys):
    write(code, "tests/ref.py")
    assert_pass(verdicts(STATS, keys))


def test_a_function_s_random_inputs_repeat(write):
    write(IN_NUMPY, "ref.py")
    (case,) = load_cases(
        write(f"title: T{STATS}inputs: ref:make\nexpect: ref:both\noutputs: low high")
    )
    first, second = (Instance(case, case.combinations()[0]).inputs for _ in "12")
    assert first["unused"] == second["unused"] and (first["x"] == second["x"]).all()


@pytest.mark.parametrize(
    "inputs",
    [
        "data.npz",
        "{x: data.npz}",
        "{from: data.npz, y: x[:count]}",
        "{x: {value: data.npz:narrow, dtype: bf16}}",
    ],
)
def test_arrays_come_from_a_file(verdicts, tmp_path, inputs):
    from ml_dtypes import bfloat16

    x = np.arange(8, dtype=np.float32)
    np.savez(tmp_path / "data.npz", x=x, narrow=x.astype(bfloat16), count=3, low=[0.0], high=[7.0])
    keys = f"inputs: {inputs}\nexpect: data.npz\noutputs: [low, high]"
    assert_pass(verdicts(STATS, keys, name="case.yaml"))


def test_a_host_descriptor_is_an_input(verdicts):
    case = """
    kernel: |
      @triton.jit
      def double(tiles):
          tiles.store([0, 0], tiles.load([0, 0]) * 2)
    inputs: {x: {shape: [4, 8]}, tiles: "descriptor(x, [8, 8])"}
    outputs: {x: {expect: x * 2}}
    """
    assert_pass(verdicts(case, backend="simulator"))


LAYER = f"""\
import torch
{HEAD}
@triton.jit
def multiply(a, b, out, n):
    i = tl.arange(0, 16)
    tl.store(out + i, tl.load(a + i, mask=i < n) * tl.load(b + i, mask=i < n), mask=i < n)

def product(a, b, short=0):
    out = torch.empty_like(a)
    multiply[(1,)](a, b, out, a.numel() - short)
    return out

class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, slope, short):
        ctx.square, ctx.slope = product(x, x), slope
        return product(ctx.square, x, short)

    @staticmethod
    def backward(ctx, incoming):
        return product(incoming, ctx.square) * ctx.slope, None, None

def cube(x, slope=3, short=0):
    return Cube.apply(x, slope, short)

def reference(x):
    return x.double() ** 3
"""
CUBING = """
inputs: {x: {shape: [2, 5]}}
tolerance: {rtol: 1e-6}
outputs: {y: {expect: layer:reference}}
"""


@needs_torch
class TestHostFunctions:
    @pytest.fixture(autouse=True)
    def layer(self, write):
        write(LAYER, "layer.py")

    @pytest.mark.parametrize("backend", ["interpreter", "simulator", "ptx"])
    def test_results_and_gradients(self, verdicts, backend):
        (found,) = verdicts("call: layer:cube\ngradients: x", CUBING, backend=backend).values()
        assert (found.status, found.message) == ("compiled" if backend == "ptx" else "passed", "")

    @pytest.mark.parametrize("gradients", ["[x]", "{x: {expect: 3 * x * x * grad_y}}"])
    def test_a_wrong_gradient_fails(self, verdicts, gradients):
        case = "call: layer:Cube.apply(x, slope, 0)\nparams: {slope: [3, 2]}\n"
        found = verdicts(case, f"gradients: {gradients}", CUBING)
        assert statuses(found) == {"slope=3": "passed", "slope=2": "failed"}
        assert found["slope=2"].message.startswith("x.grad: ")

    @pytest.mark.parametrize(
        ("call", "cause"),
        [
            ("layer:cube(x, short=1)", "y: 1 of 10 elements differ, 1 never written"),
            ("layer:cube(x).flatten()", "y: expected float32[2, 5], got float32[10]"),
            ("layer:cube(x.mul_(1.5) / 1.5)", "x: stray write"),
            ("layer:cube(x, short=-1)", "bounds"),
        ],
    )
    def test_what_is_wrong_fails(self, verdicts, call, cause):
        (found,) = verdicts(f"call: {call}", CUBING).values()
        assert found.status == "failed" and cause in found.message


def test_a_host_function_in_the_case_and_in_numpy(verdicts):
    case = """
    kernel: |
      import numpy as np

      @triton.jit
      def increment(x):
          tl.store(x, tl.load(x) + 1)

      def count(total, times):
          for _ in range(times):
              increment[(1,)](total)
          return np.copy(total)
    call: count
    inputs: {total: [5], times: 2}
    outputs: {total: {expect: total + times}, copy: {expect: 7, shape: 1}}
    """
    assert_pass(verdicts(case, backend="simulator"))


def test_checks_remove_no_backend_unless_their_error_is_expected(write, verdicts):
    racing = """
    kernel: |
      @triton.jit
      def kernel(out):
          tl.store(out, tl.program_id(0))
    grid: 2
    checks: races
    """
    passing = (racing, "outputs: {out: {shape: 1, dtype: int32, check: out < 2}}")
    assert "race" in verdicts(*passing)[""].message
    assert load_cases(write(f"title: T{textwrap.dedent(racing)}{passing[1]}"))[0].requires == set()
    assert verdicts(*passing, backend="ptx")[""].status == "compiled"
    expecting = f"title: T{textwrap.dedent(racing)}inputs: {{out: [0]}}\nerror: {{phase: run}}"
    assert load_cases(write(expecting))[0].requires == {"sanitizer"}


BOTH = "expect: ref:both\noutputs: [low, high]\n"
MISTAKES = {
    "kernel: pkg.ops.duoble:double\n" + DOUBLING: "did you mean `double`",
    "kernel: pgk.ops.double:double\n" + DOUBLING: "no module `pgk`",
    "kernel: pkg.ops.double.double\n" + DOUBLING: "did you mean `pkg.ops.double:double`",
    "kernel: pkg/ops/double:double\n" + DOUBLING: "did you mean `pkg/ops/double.py:double`",
    "kernel: ref:both\n" + DOUBLING: "a host function goes under `call`",
    "call: ref:both\ngrid: 2\n" + DOUBLING: "a host function chooses its own",
    "kernel: pkg:exported\nconfig: {B: 1}\n" + DOUBLING: "has no @triton.autotune",
    "kernel: pkg:exported\ngradients: x\n" + DOUBLING: "needs a host function",
    textwrap.dedent(tuned()) + "config: {B: 64}": "no config has B=64; there are B=32; B=128",
    textwrap.dedent(tuned()) + "config: {b: 32}": "did you mean `B`",
    textwrap.dedent(tuned()) + "config: 1": "expected a config's values",
    STATS + X + BOTH.replace("both", "bolth"): "did you mean `both`",
    STATS + X + BOTH.replace("both", "extreme"): "takes `values`, which the case does not define",
    STATS + X + BOTH.replace("both", "extreme(x)"): "gives one value for the outputs low, high",
    STATS + X + BOTH.replace("both", "extreme(x, [1, 2])"): "ref.py:5)",
    STATS + X + "outputs: {low: {expect: ref:both}, high: {expect: 1}}": "gives 2 values",
    STATS + X + BOTH.replace("ref:both", "ref.both(x)"): "write `ref.py:function`",
    STATS + X + BOTH + "checks: race": "did you mean 'races'",
    STATS + "inputs: ref.npz\n" + BOTH: "no such file",
    STATS + "inputs: bad.npz\n" + BOTH: "not a file of arrays",
    STATS + "inputs: {x: data.npz}\n" + BOTH: "no array `x`; it has y",
    STATS + "inputs: data.npz\n" + BOTH: "`x` is unbound",
}


@pytest.mark.parametrize("keys", MISTAKES, ids=MISTAKES.values())
def test_a_mistake_names_its_cause(write, tmp_path, keys):
    write_package(write, "", "from ..common import twice")
    write(IN_NUMPY, "ref.py")
    write("text", "bad.npz")
    np.savez(tmp_path / "data.npz", y=[1])
    with pytest.raises(CaseError) as caught:
        (case,) = load_cases(write(f"title: T\n{keys}"))
        _ = Instance(case, case.combinations()[0]).expectations
    assert MISTAKES[keys] in caught.value.message


def test_a_starting_case_tells_sizes_from_flags_and_indices_from_data(write, command, tmp_path):
    source = """
    @triton.autotune([triton.Config({"B": 32})], key=[])
    @triton.jit
    def gather(table, rows, out, WIDTH: tl.constexpr, NEGATE: tl.constexpr, KIND: tl.constexpr,
               MODE: tl.constexpr, B: tl.constexpr):
        first = tl.load(rows + tl.program_id(0)).to(tl.int64)
        table += first * WIDTH
        values = tl.load(table + tl.arange(0, B)).to(KIND)
        if NEGATE and MODE == "signed":
            values = -values
        tl.store(out + tl.arange(0, B), values)
    """
    write(HEAD + textwrap.dedent(source), "lib/ops.py")
    command("new", "lib.ops:gather", status=0)
    (case,) = load_cases(tmp_path / "gather.yaml")
    instance = Instance(case, case.combinations()[0])
    assert instance.combination.constexpr == {
        "WIDTH": 128,
        "NEGATE": False,
        "KIND": np.float32,
        "MODE": "signed",
    }
    assert {name: array.dtype.name for name, array in instance.inputs.items()} == {
        "table": "float32",
        "rows": "int32",
    }
    assert load_kernel(instance.kernel).arg_names[0] == "table"

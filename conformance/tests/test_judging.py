"""The harness fails what is wrong. Each kernel here is mistaken on purpose."""

from pathlib import Path

import pytest
import yaml

from tilespec import Instance, load_cases
from tilespec.backends import load_backend
from tilespec.backends.base import Backend, LaunchError
from tilespec.judging import judge

COPY = "tl.store(out + i, tl.load(x + i))"
BAD_RANGE = "tl.arange(0, 12)"


@pytest.fixture
def verdict(write):
    def verdict(*body, backend="interpreter", **keys):
        lines = ["i = tl.arange(0, 8)", *body]
        case = {
            "title": "case",
            "kernel": "@triton.jit\ndef kernel(x, out):\n" + "".join(f"    {s}\n" for s in lines),
            "inputs": {"x": "np.arange(8, dtype=float32)"},
        }
        if "error" in keys:
            case["inputs"]["out"] = {"shape": [8]}
        else:
            case["outputs"] = {"out": {"expect": "x"}}
        (loaded,) = load_cases(write(yaml.safe_dump(case | keys, sort_keys=False)))
        backend = load_backend(backend) if isinstance(backend, str) else backend
        return judge(Instance(loaded, loaded.combinations()[0]), backend)

    return verdict


def backend_that(action):
    class Scripted(Backend):
        def launch(self, launch):
            action(launch)

    return Scripted()


def assert_fails(verdict, *fragments):
    assert verdict.status == "failed", verdict
    for fragment in fragments:
        assert fragment in verdict.message


@pytest.mark.parametrize("backend", ["interpreter", "simulator"])
class TestOnEachBackend:
    def test_right_kernel(self, verdict, backend):
        assert verdict(COPY, backend=backend).status == "passed"

    def test_wrong_value(self, verdict, backend):
        found = verdict("tl.store(out + i, tl.load(x + i) + 0.5 * (i == 3))", backend=backend)
        assert_fails(found, "1 of 8 elements differ", "out[3]: expected 3.0, got 3.5", "atol: 0.5")

    def test_unwritten_element(self, verdict, backend):
        found = verdict("tl.store(out + i, tl.load(x + i), mask=i > 0)", backend=backend)
        assert_fails(found, "out[0]: expected 0.0, never written")

    def test_write_to_an_input(self, verdict, backend):
        found = verdict(COPY, "tl.store(x + 2, 9.0)", backend=backend)
        assert_fails(found, "x: stray write", "x[2]: was 2.0, now 9.0")

    def test_write_where_the_mask_is_false(self, verdict, backend):
        found = verdict(COPY, outputs={"out": {"expect": "x", "mask": "x < 7"}}, backend=backend)
        assert_fails(found, "out: stray write to 1 elements that its mask excludes")

    def test_error_that_never_comes(self, verdict, backend):
        assert_fails(verdict(COPY, error={"phase": "run"}, backend=backend), "no error came")


@pytest.fixture
def gpu(monkeypatch):
    """The cuda backend on the runtime's mock driver, which checks no bounds near an array."""
    pytest.importorskip("cuda.bindings")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "impl/tests/runtime")
    from mock_driver import MockDriver

    from tilespec.backends import cuda
    from tinytriton import CompiledKernel
    from tinytriton.runtime.cuda import device, launcher, transfer

    driver, prepare = MockDriver(), CompiledKernel.prepare

    def recording(kernel, backend):
        prepare(kernel, backend)
        driver.kernels.append(kernel)

    for module in (cuda, device, launcher, transfer):
        monkeypatch.setattr(module, "api", lambda: driver)
    monkeypatch.setattr(CompiledKernel, "prepare", recording)
    for name in ("why_no_gpu", "get_device"):
        getattr(device, name).cache_clear()
    backend = cuda.Cuda()
    backend.prepare()
    yield backend
    for name in ("why_no_gpu", "get_device"):
        getattr(device, name).cache_clear()


def test_cuda_takes_views_and_guard_bands_to_the_device_and_back(verdict, gpu):
    inputs = {"x": "np.arange(9).astype(bfloat16)[1:]"}
    found = verdict(COPY, inputs=inputs, backend=gpu)
    assert found.status == "passed", found.message
    assert_fails(verdict(COPY, "tl.store(out + 8, 1.0)", backend=gpu), "at offsets 8 to 8")
    assert gpu.is_healthy()


def test_cuda_runs_a_host_function(verdict, gpu):
    source = (
        "import numpy as np\n@triton.jit\ndef negate(x):\n    tl.store(x, -tl.load(x))\n"
        "def host(x):\n    out = np.copy(x)\n    negate[(1,)](out[1:])\n    return out\n"
    )
    outputs = {"out": {"expect": "np.where(x == 1, -x, x)"}}
    found = verdict(kernel=source, call="host", outputs=outputs, backend=gpu)
    assert found.status == "passed", found.message


@pytest.mark.parametrize(("fault", "status"), [("ASSERT", "passed"), ("ILLEGAL_ADDRESS", "failed")])
def test_a_gpu_fault_is_no_expected_error_and_ends_the_process(
    verdict, gpu, monkeypatch, fault, status
):
    from mock_driver import MockDriver, Refusal

    def synchronize(driver):
        raise Refusal(fault)

    monkeypatch.setattr(MockDriver, "_cuCtxSynchronize", synchronize)
    assert verdict(COPY, error={"phase": "run"}, backend=gpu).status == status
    assert not gpu.is_healthy()


@pytest.mark.parametrize("offset", [-1, 8, 500])
def test_write_to_a_guard_band(verdict, offset):
    def overrun(launch):
        launch.arguments["out"][:] = launch.arguments["x"]
        where = launch.relocated(lambda array, index, at: (index, at))
        index, at = where["out"]
        launch.buffers[index][at + 4 * offset] = 0

    found = verdict(backend=backend_that(overrun))
    assert_fails(found, f"outside the array, at offsets {offset} to {offset}")


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float8_e5m2", "bfloat16", "float64"])
@pytest.mark.parametrize("value", ["0", "1", "-91", "-85"])
def test_no_expected_value_equals_the_poison(verdict, dtype, value):
    outputs = {"out": {"expect": value, "shape": [8], "dtype": dtype}}
    assert_fails(verdict(outputs=outputs, backend=backend_that(id)), "8 never written")


def test_an_unwritten_element_is_not_the_expected_nan(verdict):
    assert_fails(verdict(outputs={"out": {"expect": "x * nan"}}), "8 never written")


def test_the_sign_of_zero_counts(verdict):
    assert_fails(verdict(COPY, outputs={"out": {"expect": "np.where(x, x, -0.0)"}}), "out[0]")


@pytest.mark.parametrize(("ulp", "status"), [(1, "failed"), (2, "passed")])
def test_tolerance_in_ulp(verdict, ulp, status):
    output = {"expect": "(x.view(int32) + 2).view(float32)", "tolerance": {"ulp": ulp}}
    assert verdict(COPY, outputs={"out": output}).status == status


def test_check_sees_the_output(verdict):
    def checked(check):
        return verdict(COPY, outputs={"out": {"check": check, "shape": [8], "dtype": "float32"}})

    assert checked("out.sum() == 28").status == "passed"
    assert_fails(checked("out < 7"), "the check is false")


def test_views_share_memory_and_keep_their_offsets(verdict):
    inputs = {"base": "np.arange(17, dtype=float32)", "x": "base[1:]", "out": "base[9:]"}
    found = verdict(
        "tl.store(out + i, tl.load(x + i) + x.to(tl.int64) % 256 + (out.to(tl.int64) - x.to(tl.int64)))",  # noqa: E501
        inputs=inputs,
        outputs={"out": {"expect": "x[:8] + 4 + 32"}},
    )
    assert found.status == "passed", found.message


@pytest.mark.parametrize(
    ("error", "complaint"),
    [
        ({"phase": "compile", "kind": "shape", "match": "12", "line": "(0, 12)"}, None),
        ({"phase": "run"}, "it came in the phase compile"),
        ({"phase": "compile", "kind": "name"}, "its kind is shape"),
        ({"phase": "compile", "match": "kernel\\(x"}, "does not match"),
        ({"phase": "compile", "line": "(0, 8)"}, "does not blame the line"),
    ],
)
def test_an_error_must_be_the_one_expected(verdict, error, complaint):
    found = verdict(BAD_RANGE, error=error)
    assert found.status == ("failed" if complaint else "passed"), found.message
    assert (complaint or "") in found.message


def test_other_implementations_are_judged_on_phase_alone(verdict):
    def refuse(launch):
        raise LaunchError("compile", "no")

    error = {"phase": "compile", "kind": "shape", "match": "yes"}
    assert verdict(error=error, backend=backend_that(refuse)).status == "passed"


def test_a_crash_is_not_the_expected_error(verdict):
    found = verdict(error={"phase": "compile"}, backend=backend_that(lambda launch: 1 / 0))
    assert_fails(found, "crashed: ZeroDivisionError")


def test_ptx_only_compiles(verdict):
    assert verdict("tl.store(out + i, 1.0)", backend="ptx").status == "compiled"
    assert_fails(verdict(COPY, error={"phase": "compile"}, backend="ptx"), "no error came")
    assert_fails(verdict(BAD_RANGE, backend="ptx"), "unexpected compile error")


def test_prints_sees_the_compiler_every_time(verdict):
    for _ in range(2):
        assert verdict(COPY, "tl.static_print('hello')", prints="hel+o").status == "passed"
    assert_fails(verdict(COPY, prints="hello"), "nothing that was printed matches")


def test_a_mistaken_expression_is_the_case_s_fault(verdict):
    found = verdict(COPY, outputs={"out": {"expect": "xx + 1"}})
    assert found.status == "invalid"
    assert "did you mean `x`" in found.message

import numpy as np
import pytest
import torch
from native_kernels import fresh, increment, softmax

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.explain import as_html, as_text, record
from tinytriton.native import compiling, processors
from tinytriton.runtime import launch

pytestmark = pytest.mark.usefixtures("cpu")
WARM = 130  # launches, after which the repeater has taken over


@pytest.fixture
def general(monkeypatch):
    """The launches that take the general path."""
    calls, plain = [], launch.Call.run
    monkeypatch.setattr(launch.Call, "run", lambda *given: calls.append(1) or plain(*given))
    return calls


def test_host_arrays_still_default_to_the_interpreter(monkeypatch):
    monkeypatch.delenv("TINYTRITON_BACKEND")
    x, events = np.zeros(4, np.int32), []
    with triton.observe(events.append):
        fresh(increment)[(1,)](x, x, 4)
    assert {event.backend for event in events} == {"interpreter"}


@pytest.mark.parametrize("library", [np, torch])
def test_warm_launches_see_a_new_overlap(general, library):
    kernel, x, out = fresh(increment), library.arange(128), library.arange(64) * 0
    for _ in range(WARM):
        kernel[(1,)](x[:64], out, 64)
    assert len(general) <= 2 and out.tolist() == [*range(1, 65)]
    kernel[(1,)](x[:64], x[16:80], 64)
    assert x[16:80].tolist() == [*range(1, 65)]


def test_a_warm_launch_does_not_write_a_read_only_array():
    kernel, x, out = fresh(increment), np.zeros(64), np.zeros(64)
    for _ in range(3):
        kernel[(1,)](x, out, 64)
    out.flags.writeable = False
    with pytest.raises(triton.KernelError, match="`out` is a read-only array"):
        kernel[(1,)](x + 1, out, 64)
    assert (out == 1).all()


def test_a_warm_launch_does_not_follow_a_meta_tensor():
    kernel, x = fresh(increment), torch.zeros(64)
    for _ in range(WARM):
        kernel[(1,)](x, x, 64)
    nowhere = torch.zeros(64, device="meta")
    with pytest.raises(triton.KernelError, match="meta"):
        kernel[(1,)](x, nowhere, 64)


def test_a_failed_assertion_runs_once_on_a_warm_path_and_names_its_lane(general):
    @triton.jit(debug=True)
    def check(x, runs, nothing):
        tl.atomic_add(runs, 1)
        i = tl.arange(0, 4)[:, None] * 32 + tl.arange(0, 32)[None, :]
        tl.device_assert(tl.load(x + i) >= 0, "negative")

    x, runs = torch.zeros(4, 32), torch.zeros(1)
    for _ in range(WARM):
        check[(1,)](x, runs, None)
    x[2, 19:22] = -1
    message = r"assertion failed: negative \(in program \(0, 0, 0\), lane \[2, 19\]\)"
    with pytest.raises(triton.KernelError, match=message):
        check[(1,)](x, runs, None)
    assert runs.item() == WARM + 1 and len(general) <= 2


def test_prints_read_as_the_interpreters_do(capsys):
    @triton.jit
    def chatter(x):
        for step in range(2):
            tile = tl.load(x + tl.arange(0, 32)).reshape(2, 16)
            tl.device_print("step", step, tile > 3, tile.to(tl.bfloat16))

    texts = []
    for backend in ("cpu", "interpreter"):
        with triton.configure(backend=backend):
            chatter[(3, 2)](np.arange(32, dtype=np.float32))
        texts.append(capsys.readouterr().out)
    assert texts[0] == texts[1] and texts[0].count("step") == 12


def test_the_disk_cache_tells_processors_apart(monkeypatch):
    x, compiled, plain = np.zeros(4, np.int32), [], compiling.compile_native
    monkeypatch.setattr(compiling, "compile_native", lambda *a: compiled.append(a[2]) or plain(*a))
    for name in ("host", "aarch64", "host", "aarch64"):
        with triton.configure(cpu=name):
            fresh(increment).warmup(x, x, 4, grid=(1,))
    assert compiled == [processors.processor("host"), processors.processor("aarch64")]
    fresh(increment)[(1,)](x.copy(), x, 4)
    assert (x == 1).all() and len(compiled) == 2


@pytest.mark.parametrize(
    ("name", "instruction"), [("avx2", "%ymm"), ("avx512", "%zmm"), ("aarch64", "fmla")]
)
def test_each_processor_gets_its_vectors(name, instruction):
    x = np.zeros(64, np.float32)
    with triton.configure(cpu=name):
        assembly = fresh(softmax).warmup(x, x, 50, 64, grid=(1,)).asm["cpu"]
    assert instruction in assembly and "expf" not in assembly


def test_code_for_another_machine_is_not_run():
    other, x = "avx2" if processors.processor("host").is_arm else "aarch64", np.zeros(4, np.int32)
    with triton.configure(cpu=other), pytest.raises(triton.KernelError, match="cannot run code"):
        fresh(increment)[(1,)](x, x, 4)


def test_fused_loops_keep_only_what_a_later_loop_reads():
    x = np.zeros(1 << 14, np.float32)

    def tiles(*disable):
        with triton.configure(disable=disable):
            kernel = fresh(softmax).warmup(x, x.copy(), 10_000, x.size, grid=(1,))
        return kernel.native_code().scratch_bytes // x.nbytes

    assert (tiles(), tiles("fuse-loops"), tiles("fuse-loops", "reuse-scratch")) == (2, 2, 4)


def test_inline_ptx_without_a_translation_is_refused_by_name():
    @triton.jit
    def shuffle(x):
        text: tl.constexpr = "shfl.sync.idx.b32 $0, $1, 0, 31, -1;"
        tl.store(x, tl.inline_asm_elementwise(text, "=r,r", [tl.load(x)], tl.int32, True, 1))

    with pytest.raises(triton.KernelError, match=r"shfl\.sync\.idx\.b32") as info:
        shuffle[(1,)](np.zeros(1, np.int32))
    assert "inline_asm_elementwise" in str(info.value)


def test_autotune_times_its_configs_and_undoes_the_trials():
    @triton.autotune([triton.Config({"STEPS": n}) for n in (3, 2, 1)], key=[])
    @triton.jit
    def bump(x, STEPS: tl.constexpr):
        tl.store(x, tl.load(x) + STEPS)

    x = np.zeros(1, np.int32)
    bump[(1,)](x)
    assert len(bump.configs_timings) == 3 and min(bump.configs_timings.values()) > 0
    assert bump.best_config is min(bump.configs_timings, key=bump.configs_timings.get)
    assert x[0] == bump.best_config.kwargs["STEPS"]


def test_explain_shows_the_assembly_by_line():
    x = np.zeros(64, np.float32)
    with record() as recording:
        fresh(softmax)[(1,)](x, x, 50, 64)
    summary, line = as_text(recording), softmax.fn.__code__.co_firstlineno + 5
    assert "vector-math" in summary and "CPU assembly" in summary and "PTX" not in summary
    assert "sub" in as_text(recording, ["cpu"], [line])
    assert "CPU assembly" in as_html(recording)


@pytest.mark.parametrize("disable", [[], ["vector-loops"]])
def test_a_long_sum_does_not_drift(disable):
    @triton.jit
    def total(x, out):
        tl.store(out, tl.sum(tl.load(x + tl.arange(0, 1 << 20))))

    x, out = np.full(1 << 20, 0.1, np.float32), np.zeros(1, np.float32)
    with triton.configure(disable=disable):
        total[(1,)](x, out)
    assert out[0] == pytest.approx(x.sum(dtype=np.float64), rel=1e-5)

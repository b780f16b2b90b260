"""The hooks in `knobs`, and what libraries do to a jit function or an autotuner."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from runtime_support import accumulate, add, fresh, over, put, tuned

import tinytriton as triton
import tinytriton.language as tl
from tinytriton import knobs


@pytest.fixture(autouse=True)
def own_knobs():
    with knobs.runtime.scope(), knobs.compilation.scope(), knobs.autotuning.scope():
        for name in ("launch_enter", "launch_exit", "kernel_load_start", "kernel_load_end"):
            setattr(knobs.runtime, f"{name}_hook", knobs.HookChain())
        yield


def test_compile_hooks_hear_of_each_variant_once_and_leave_launches_warm(gpu, cold):
    heard = []
    knobs.runtime.jit_cache_hook = lambda **details: heard.append("before")
    knobs.runtime.jit_post_compile_hook = lambda **details: heard.append(details)
    kernel, x = fresh(add), gpu.tensor(range(64))
    for _ in range(3):
        kernel[(1,)](x, x, x, 1, num_warps=2)
    kernel.warmup(x, x, x, 3)
    assert len(cold) == 1 and heard[::2] == ["before"] * 2
    launched, warmed = heard[1::2]
    assert (launched["fn"].name, launched["fn"].jit_function) == ("add", kernel)
    assert [each["is_manual_warmup"] for each in (launched, warmed)] == [False, True]
    assert launched["compile"]["constants"] == {(3,): 1, (4,): 64}
    assert list(warmed["compile"]["signature"].values()) == [*["*fp32"] * 3, "i32", "constexpr"]
    assert warmed["compile"]["configs"][0][0,] == [["tt.divisibility", 16]]
    assert json.loads(launched["compile"]["specialization_data"])["options"]["num_warps"] == 2


def test_a_cache_hook_that_answers_true_stops_the_launch():
    knobs.runtime.jit_cache_hook = lambda **details: True
    kernel, x = fresh(put), np.zeros(1, np.int32)
    assert (kernel[(1,)](x, 5), kernel.warmup(x, 5), x[0]) == (None, None, 0)
    knobs.runtime.jit_cache_hook = None
    assert kernel[(1,)](x, 5) and x[0] == 5


def test_the_listener_tells_a_compile_from_a_hit_on_disk(gpu):
    heard = []
    knobs.compilation.listener = lambda **details: heard.append(details)
    for _ in range(2):
        fresh(put).warmup(gpu.tensor([0]), 2)
    assert [each["cache_hit"] for each in heard] == [False, True]
    assert heard[0]["times"].total_lowering > 0 and heard[0]["metadata"]["name"] == "put"


def test_launch_hooks_surround_every_launch_even_of_a_warm_kernel(gpu, cold):
    def describe(grid, metadata, args):
        return {"bytes": 12 * args["n"], "warps": metadata.num_warps, "grid": grid}

    def note(metadata):
        heard.append((len(gpu.launches), metadata.get()))

    kernel, x, heard = fresh(add, launch_metadata=describe), gpu.tensor(range(64)), []
    for _ in range(3):
        kernel[(1,)](x, x, x, 5)
    knobs.runtime.launch_enter_hook.add(note)
    knobs.runtime.launch_exit_hook = note
    for _ in range(2):
        kernel[over(5)](x, x, x, 5)
    assert [count for count, _ in heard] == [3, 4, 4, 5]
    expected = {"name": "add", "stream": 7, "bytes": 60, "warps": 4, "grid": (1, 1, 1)}
    assert expected.items() <= heard[0][1].items()
    knobs.runtime.launch_enter_hook.remove(note)
    knobs.runtime.launch_exit_hook = None
    cold.clear()
    for _ in range(3):
        kernel[(1,)](x, x, x, 5)
    assert (len(heard), len(cold)) == (4, 1)


def test_a_declared_kernel_calls_the_launch_and_load_hooks_and_not_jits(gpu):
    heard = []
    knobs.runtime.jit_post_compile_hook = lambda **details: heard.append("jit")
    knobs.runtime.launch_enter_hook.add(lambda metadata: heard.append(metadata.get()["name"]))
    knobs.runtime.kernel_load_start_hook.add(lambda *details: heard.append("loading"))
    knobs.runtime.kernel_load_end_hook.add(lambda *details: heard.append(details[4]))
    kernel = triton.compile(triton.compiler.ASTSource(put, {"out": "*fp32", "value": "fp32"}))
    for _ in range(2):
        kernel[(1,)](gpu.tensor([0]), 1.0)
    assert heard == ["put", "loading", kernel.hash, "put"]


def test_a_hook_that_would_never_be_called_is_not_accepted():
    with pytest.warns(RuntimeWarning, match="add_stages_inspection_hook stays unset"):
        knobs.runtime.add_stages_inspection_hook = print
    assert knobs.runtime.add_stages_inspection_hook is None


def test_the_autotuners_listener_hears_of_timings_and_of_hits(gpu):
    heard, x = [], gpu.tensor(range(64))
    knobs.autotuning.listener = lambda **details: heard.append(details)
    gpu.cost = lambda kernel: abs(kernel.arguments["BLOCK"].value - 32) + 1
    for _ in range(2):
        tuned()[over(64)](x, x, 64)
    assert [(each["best_config"].kwargs["BLOCK"], each["cache_hit"]) for each in heard] == [
        (32, False),
        (32, True),
    ]
    assert len(heard[0]["configs_timings"]) == 3 and heard[0]["key"] == (64,)


def test_an_override_of_prune_configs_decides():
    class Fitting(triton.runtime.Autotuner):
        def prune_configs(self, kwargs):
            configs = super().prune_configs(kwargs)
            return [each for each in configs if each.kwargs["BLOCK"] >= self.nargs["n"]]

    kernel, x = Fitting(accumulate, None, tuned().configs, ["n"]), np.ones(64, np.float32)
    kernel[(1,)](x, x, 40)
    assert kernel.best_config.kwargs == {"BLOCK": 64} and len(kernel.warmup(x, x, 20)) == 2
    with pytest.raises(triton.runtime.errors.AutotunerError, match="prune_configs left") as caught:
        kernel[(1,)](x, x, 65)
    assert isinstance(caught.value, triton.TritonError)


def test_an_override_of_bench_decides(gpu):
    class Contrary(triton.runtime.Autotuner):
        def _bench(self, *args, config, **kwargs):
            return [-each for each in super()._bench(*args, config=config, **kwargs)]

    gpu.cost = lambda kernel: kernel.arguments["BLOCK"].value
    kernel, x = Contrary(fresh(accumulate), None, tuned().configs, ["n"]), gpu.tensor([1] * 64)
    kernel[over(64)](x, x, 64)
    assert kernel.best_config.kwargs == {"BLOCK": 64} and x.tolist() == [2] * 64


def test_repr_names_the_code():
    def name(variant):
        return f"my.add-{variant.signature['x'][1:]}_{variant.constants['BLOCK']}"

    with triton.configure(backend="cuda"):
        kernel = fresh(add, repr=name).warmup(tl.float16, tl.float16, tl.float16, 5, 32)
    assert kernel.name == "add_fp16_32" and ".entry add_fp16_32(" in kernel.asm["ptx"]
    assert add.repr(None) == "runtime_support.add"


def test_the_capture_scope_has_globals_and_the_closure():
    size = tl.constexpr(4)

    @triton.jit
    def kernel():
        tl.arange(0, size)

    scope = kernel.get_capture_scope()
    assert scope["size"] is size and scope["tl"] is tl


def stand_in(address):
    return SimpleNamespace(dtype=tl.float32, data_ptr=lambda: address)


def test_a_warmup_with_a_librarys_stand_ins_serves_tritons_classes_of_arguments(gpu):
    kernel, x = fresh(add), gpu.tensor(range(64))
    warmed = [kernel.warmup(stand_in(at), stand_in(0), stand_in(0), 2) for at in (0, 1)]
    shifted = x[2:].as_subclass(type(x))
    assert [kernel[(1,)](first, x, x, 8) for first in (x, shifted)] == warmed
    assert kernel[(1,)](x, x, x, 16) not in warmed


def test_the_binder_in_device_caches_tells_calls_apart_without_compiling():
    kernel = fresh(add)
    _, known, _, _, binder = kernel.device_caches[0]

    def key(**changes):
        given = {"x": stand_in(0), "y": stand_in(0), "out": stand_in(0), "n": 3} | changes
        _, specialisation, options = binder(**given, debug=False, instrumentation_mode="")
        return triton.runtime.jit.compute_cache_key(known, specialisation, options)

    keys = [key(), key(n=16), key(x=stand_in(1)), key(BLOCK=8), key(num_warps=2)]
    assert len(set(keys)) == 5 and key(n=5) == keys[0] and not list(kernel.variants)


def test_warmups_compile_on_the_pool_and_errors_come_at_the_end():
    threads, kernel = set(), fresh(accumulate)
    knobs.runtime.jit_post_compile_hook = lambda **_: threads.add(threading.current_thread())
    with ThreadPoolExecutor(2) as pool:
        with triton.AsyncCompileMode(pool, ignore_errors=True):
            later = [kernel.warmup(tl.int32, tl.int32, 5, size) for size in (32, 128)]
        assert later[0].name == "accumulate" and later[1].result(ignore_errors=True) is None
        with pytest.raises(triton.CompileTimeAssertionFailure), triton.AsyncCompileMode(pool):
            assert isinstance(kernel.warmup(tl.int32, tl.int32, 5, 128), triton.FutureKernel)
    assert threads and threading.current_thread() not in threads
    assert kernel.warmup(tl.int32, tl.int32, 5, 32) is later[0].result()


def test_the_allocator_can_be_read_back():
    from tinytriton.runtime import _allocation

    before = _allocation._allocator.get()
    triton.set_allocator(print)
    assert _allocation._allocator.get() is print
    triton.set_allocator(before)


def test_fusion_can_be_forbidden():
    with knobs.language.scope():
        knobs.language.force_disable_fp_fusion = True
        assert not put.warmup(tl.float32, 1.0, enable_fp_fusion=True).options.enable_fp_fusion

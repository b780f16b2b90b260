"""The cuda backend against a mock driver."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from runtime_support import add, fresh, matmul, over, put, tuned

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.runtime.tensor_descriptor import TensorDescriptor
from tinytriton.schedule import sharing

SCALE = tl.constexpr(2)


def test_a_warm_launch_is_one_driver_call_on_the_current_stream(gpu, cold):
    kernel, x, out = fresh(add), gpu.tensor(range(100)), gpu.tensor([0] * 100)
    first = kernel[(2,)](x, x, out, 100)
    gpu.calls.clear()
    gpu.stream = 9
    assert kernel[over(92)](out, x, out=out, n=92) is first
    assert (gpu.calls, len(cold), gpu.launches[-1].stream) == (["cuLaunchKernel"], 1, 9)
    assert out.tolist() == [i * (3 if i < 92 else 2) for i in range(100)]


def test_shortcuts_tell_apart_all_that_changes_the_code(gpu, monkeypatch):
    kernel, out = fresh(put), gpu.tensor([0], dtype=pytest.importorskip("torch").float64)
    for value in 2 * [0, 1, True, 1.0, 2, -5, 16, 2**31, -(2**31) - 1, 2**63, 2**40, 1e300]:
        for _ in range(2):
            kernel[(1,)](out.zero_(), value)
            assert out.item() == (np.inf if value == 1e300 else value)
    plain = kernel[(1,)](out, 2)
    assert kernel[(1,)](out, 2, num_warps=1).options.num_warps == 1
    with triton.configure(disable="dce"):
        assert kernel[(1,)](out, 2).options.disabled == {"dce"}
    assert kernel[(1,)](out, 2) is plain
    monkeypatch.setenv("TINYTRITON_ARCH", "sm_80")
    assert kernel[(1,)](out, 2).options.target.chip == "sm_90"


@pytest.mark.parametrize("other", range(11))
def test_the_repeater_takes_only_launches_that_repeat(gpu, monkeypatch, other):
    kernel, x = fresh(add), gpu.tensor(range(200))
    for _ in range(3):
        kernel[(1,)](x, x, x, 1)
    changes = [
        lambda: kernel[(2,)](x, x, x, 1),
        lambda: kernel[over(100)](x, x, x, 1),
        lambda: kernel[(1,)](x, x, x, 2),
        lambda: kernel[(1,)](x, x, x, True),
        lambda: kernel[(1,)](x, x, x, 1, 32),
        lambda: kernel[(1,)](x, x, x, 1, num_warps=2),
        lambda: kernel[(1,)](x, x, x, 1, maxnreg=64),
        lambda: kernel[(1,)](x, x[1:].as_subclass(type(x)), x, 1),
        lambda: kernel[(1,)](x, x.half().as_subclass(type(x)), x, 1),
        triton.configure(disable="dce")(lambda: kernel[(1,)](x, x, x, 1)),
        lambda: monkeypatch.setenv("TRITON_DEBUG", "1") or kernel[(1,)](x, x, x, 1),
    ]
    assert kernel.shortcuts.repeater
    changes[other]()
    before, after = gpu.launches[-2:]
    assert (before.kernel, before.grid) != (after.kernel, after.grid)


def test_a_warm_launch_sees_a_changed_global_and_skips_nones(gpu, cold, monkeypatch):
    @triton.jit
    def scaled(bias, out, flag, value: tl.float16):
        tl.store(out, value * SCALE + flag)

    @triton.jit
    def plain(bias, out, flag):
        tl.store(out, SCALE if flag else -1)

    out = gpu.tensor([0])
    for flag, scale in [(True, 2), (False, 2), (True, 2), (False, 2), (False, 5), (True, 5)]:
        if scale != SCALE.value:
            monkeypatch.setitem(globals(), "SCALE", tl.constexpr(scale))
        plain[(1,)](None, out, flag)
        assert out.item() == (scale if flag else -1)
    assert len(cold) == 2
    scaled[(1,)](None, out, True, 1.5)
    assert out.item() == 8.5


def test_tuples_descriptors_and_functions_have_shortcuts_too(gpu, cold):
    @triton.jit
    def negate(x):
        return -x

    @triton.jit
    def mixed(source, rest, function, scale):
        total = tl.sum(source.load([0])) * scale + rest[2][0] * rest[2][1]
        tl.store(rest[1], function(total))

    out = gpu.tensor([0])
    for number in (3, 5, 7):
        source = TensorDescriptor(gpu.tensor([1] * 8), [number], [1], [8])
        mixed[(1,)](source, (None, out, (0.5, tl.constexpr(4))), negate, np.int64(number))
        assert out.item() == -(number * number + 2)
    mixed[(1,)](source, (None, out, (0.5, tl.constexpr(6))), negate, np.int64(7))
    assert (out.item(), len(cold)) == (-52, 2)


def test_mistakes_on_the_warm_path_get_the_general_errors(gpu):
    kernel, x = fresh(add), gpu.tensor(range(4))
    for _ in range(2):
        kernel[(1,)](x, x, x, 4)
    for grid in [(1, 70000), (-1,), (1.5,), 3, (1, 1, 1, 2)]:
        with pytest.raises(triton.KernelError, match="grid"):
            kernel[grid](x, x, x, 4)
    with pytest.raises(triton.KernelError, match="takes 5 arguments"):
        kernel[(1,)](x, x, x, 4, 64, 1)
    with pytest.raises(triton.KernelError, match="`x` is on GPU 0, and `y` is on the host"):
        kernel[(1,)](x, np.zeros(4, "f"), x, 4)
    with pytest.raises(triton.KernelError, match="`y` is on GPU 1"):
        kernel[(1,)](x, gpu.tensor(range(4), 1), x, 4)
    kernel[(0,)](x, x, x, 4)
    assert len(gpu.launches) == 2


def test_threads_and_devices_get_their_own_arguments_and_contexts(gpu):
    kernel = fresh(put)

    def work(number):
        out = gpu.tensor([0], number % 2)
        kernel[(1,)](out, float(number))
        return out.item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(60))) == list(range(60))
    assert (work(0), work(1), gpu.thread.context) == (0, 1, 100)


def test_a_launch_keeps_no_reference_to_its_arguments(gpu):
    x, total = gpu.tensor(range(8)), gpu.tensor(range(8))
    kernel, references = tuned(), [weakref.ref(x), weakref.ref(total)]
    gc.disable()
    try:
        kernel[over(8)](x, total, 8)
        del x, total
        assert [each() for each in references] == [None, None]
    finally:
        gc.enable()


def test_host_arrays_go_over_and_back_with_overlaps_and_alignment(gpu):
    data = np.arange(300, dtype=np.float32)
    source, target = data[1:65], data[101:165]
    with triton.configure(backend="cuda"):
        fresh(add)[(1,)](source, target, target, 64)
    x, y, out, _ = gpu.launches[0].values
    assert (y - x, out, x % 256) == (400, y, source.ctypes.data % 256)
    assert x != source.ctypes.data
    assert data.tolist() == [2 * i - 100 if 101 <= i < 165 else i for i in range(300)]
    assert not gpu.blocks


def test_device_arrays_come_to_the_interpreter(gpu, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    x = gpu.tensor(range(10))
    fresh(add)[(1,)](x, x, x, 10)
    assert (x.tolist(), gpu.launches) == (list(range(0, 20, 2)), [])


def test_a_failed_device_assert_is_a_kernel_error(gpu):
    gpu.fault = "ASSERT"
    with triton.configure(backend="cuda"), pytest.raises(triton.KernelError) as caught:
        fresh(put)[(1,)](np.zeros(1), 1.0)
    assert (caught.value.phase, caught.value.kind) == ("run", "assert")


def test_launch_attributes(gpu):
    out = gpu.tensor([0])
    fresh(put)[(1,)](out, 3, launch_pdl=True)
    assert (out.item(), "SERIALIZATION" in gpu.launches[0].attribute) == (3, True)


def test_tensor_maps_are_encoded_once_and_persistent_grids_fill_the_gpu(gpu, cold):
    torch = pytest.importorskip("torch")
    a, b = (gpu.tensor(torch.randint(4, (256, 256)), dtype=torch.half) for _ in "ab")
    kernel, c = fresh(matmul), gpu.tensor(torch.zeros(256, 256))
    for _ in range(4):
        a = gpu.tensor(a, dtype=torch.half)
        compiled = kernel[(2, 2)](a, b, c, 256, 256, 256, 128)
    last, attrs = gpu.launches[-1], compiled.binary.attrs
    assert torch.equal(c, a.float() @ b.float())
    assert gpu.calls.count("cuTensorMapEncodeTiled") == len(attrs["tensor_maps"]) >= 2
    assert set(last.maps) >= {a.data_ptr(), b.data_ptr()}
    resident = 3 - 3 % attrs.get("cluster", 1)
    assert last.grid == ((resident, 1, 1) if attrs.get("persistent") else (2, 2, 1))
    fallback = kernel[(2, 2)](a, b, c, 256, 256, 0, 128)  # an extent of 0
    assert (fallback is not compiled, c.any().item(), len(cold)) == (True, False, 1)
    assert any("does not qualify" in remark.message for remark in fallback.remarks)


@pytest.mark.parametrize("disable", [(), "persistent"])
def test_programs_share_blocks_only_in_the_launches_where_they_pair_up(gpu, monkeypatch, disable):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(sharing, "MIN_PROGRAMS", 2)
    a, b = (gpu.tensor(torch.randint(4, (256, 256)), dtype=torch.half) for _ in "ab")
    kernel, c = fresh(matmul), gpu.tensor(torch.zeros(256, 256))
    with triton.configure(disable=disable):
        for columns, is_shared in 2 * [*3 * [(4, True)], (3, False), (2, True)]:
            compiled = kernel[(4, columns)](a, b, c.zero_(), 256, 256, 256, 64)
            assert (compiled.binary.launch.shared_axis == 1) == is_shared
            assert torch.equal(c[:, : 64 * columns], a.float() @ b[:, : 64 * columns].float())
            assert not c[:, 64 * columns :].any()


@pytest.mark.parametrize(("programs", "blocks"), [(8, 8), (9, 9), (12, 6), (13, 9), (27, 9)])
def test_persistent_blocks_are_as_few_as_need_no_more_rounds(gpu, monkeypatch, programs, blocks):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(gpu, "_cuOccupancyMaxActiveBlocksPerMultiprocessor", lambda *_: 3)
    a, c = gpu.tensor(torch.zeros(64, 64), dtype=torch.half), gpu.tensor(torch.zeros(64, 64))
    fresh(matmul)[(programs,)](a, a, c, 64, 64, 64, 64)
    assert gpu.launches[-1].grid == (blocks, 1, 1)


@pytest.mark.parametrize(
    ("tile", "warps", "blocks", "percent"),
    [(16, 1, 25, 71), (16, 1, 16, None), (32, 1, 13, None), (16, 2, 25, None)],
)
def test_blocks_of_one_warp_leave_room_for_l1_if_enough_still_fit(
    gpu, monkeypatch, tile, warps, blocks, percent
):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(gpu, "_cuOccupancyMaxActiveBlocksPerMultiprocessor", lambda *_: blocks)
    a, c = gpu.tensor(torch.zeros(64, 64), dtype=torch.half), gpu.tensor(torch.zeros(64, 64))
    with triton.configure(disable=["fewer-warps"]):
        fresh(matmul)[(1,)](a, a, c, 64, 64, 64, tile, num_warps=warps)
    assert gpu.shared_percent == percent


def test_the_repeater_points_its_tensor_maps_at_each_launchs_arrays(gpu, cold, monkeypatch):
    @triton.jit
    def shifted(a, b, c, M, N, K, TILE: tl.constexpr):
        matmul(a + 64, b, c, M, N, K, TILE)

    torch = pytest.importorskip("torch")
    a, other, b = (gpu.tensor(torch.randint(4, (257, 256)), dtype=torch.half) for _ in "abc")
    c = gpu.tensor(torch.zeros(256, 256))

    def check(left):
        shifted[(2, 2)](left, b, c, 256, 256, 256, 128)
        assert set(gpu.launches[-1].maps) >= {left.data_ptr() + 128, b.data_ptr()}
        assert torch.equal(c, left.flatten()[64:-192].view(256, 256).float() @ b[:256].float())

    for left in (a, a, a, other, a):
        check(left)
    gpu.calls.clear()
    check(a)
    assert shifted.shortcuts.repeater and (gpu.calls, len(cold)) == (["cuLaunchKernel"], 1)

    def refuse(*_):
        monkeypatch.setattr(gpu, "_cuTensorMapReplaceAddress", replace)
        raise Refusal("INVALID_VALUE")

    from mock_driver import Refusal

    replace = gpu._cuTensorMapReplaceAddress
    monkeypatch.setattr(gpu, "_cuTensorMapReplaceAddress", refuse)
    for left in (other, other, a):
        check(left)


def test_the_repeater_packs_floats_and_lends_its_memory_to_one_launch_at_a_time(gpu, monkeypatch):
    kernel, first, second = fresh(put), gpu.tensor([0]), gpu.tensor([0])
    for value in (1.5, 2.5, 3.5, 1e300, -4.5):
        kernel[(1,)](first, value)
        assert first.item() == (np.inf if value == 1e300 else value)
    launch = gpu._cuLaunchKernel

    def overtaken(*arguments):  # as by a thread, before the driver has read the parameters
        monkeypatch.setattr(gpu, "_cuLaunchKernel", launch)
        kernel[(1,)](second, 7.5)
        launch(*arguments)

    monkeypatch.setattr(gpu, "_cuLaunchKernel", overtaken)
    kernel[(1,)](first, 6.5)
    assert kernel.shortcuts.repeater and (first.item(), second.item()) == (6.5, 7.5)


def test_a_huge_array_with_int32_offsets_gets_a_warning(gpu):
    kernel, x = fresh(add), gpu.tensor(range(16))

    class Huge:
        __cuda_array_interface__ = {  # noqa: RUF012
            "data": (x.data_ptr(), False),
            "shape": (320, 2560, 3072),
            "typestr": "<f4",
        }

    with pytest.warns(RuntimeWarning, match="`out` spans 2,516,582,400") as caught:
        kernel[(1,)](x, x, Huge(), 16)
    assert caught[0].filename.endswith("runtime_support.py")


@pytest.mark.parametrize("room", [1 << 20, 0])
def test_tuning_picks_the_fastest_and_gives_the_result_of_one_call(gpu, room):
    gpu.room, gpu.cost = room, lambda kernel: abs(kernel.arguments["BLOCK"].value - 32) + 1
    kernel, x, total = tuned((16, 128, 32, 64)), gpu.tensor(range(70)), gpu.tensor([1] * 70)
    kernel[over(70)](x, total, 70)
    assert total.tolist() == list(range(1, 71))
    assert kernel.best_config.kwargs == {"BLOCK": 32}
    assert sorted(kernel.configs_timings.values()) == [1, 17, 33]  # without the flush
    assert gpu.calls.count("cuMemcpyDtoH") == (0 if room else 1)  # `x` is not saved
    assert not gpu.blocks

    gpu.launches.clear()
    again = tuned((16, 128, 32, 64))
    again[over(70)](x, total, 70)
    assert (len(gpu.launches), again.best_config.kwargs) == (1, {"BLOCK": 32})
    again[over(70)](np.ones(70, "f"), np.ones(70, "f"), 70)
    assert again.best_config.kwargs == {"BLOCK": 32}


def test_many_configs_compile_in_worker_processes(gpu, monkeypatch):
    monkeypatch.setattr("tinytriton.runtime.workers.FEWEST_JOBS", 1)
    kernel, x = tuned((128, 16, 32)), gpu.tensor([1] * 8)
    compiled = kernel[over(8)](x, x, 8)
    assert (x.tolist(), list(compiled.timings)) == ([2] * 8, ["frontend", "worker"])


def test_hooks_of_losing_configs_leave_no_trace(gpu):
    gpu.cost = lambda kernel: kernel.arguments["BLOCK"].value
    kernel, x, total = tuned((16, 32)), gpu.tensor([1] * 8), gpu.tensor([5] * 8)
    kernel.configs[1].pre_hook = lambda named: named["x"].zero_()
    kernel[over(8)](x, total, 8)
    assert total.tolist() == [6] * 8


def test_nothing_is_timed_during_capture_and_tuning_waits_for_later(gpu):
    gpu.capturing, gpu.cost = True, lambda kernel: 100 - kernel.arguments["BLOCK"].value
    kernel, x = tuned(), gpu.tensor([1] * 8)
    kernel[over(8)](x, x, 8)
    assert (len(gpu.launches), kernel.best_config.kwargs["BLOCK"]) == (1, 16)
    gpu.capturing = False
    kernel[over(8)](x, x, 8)
    assert (x.tolist(), kernel.best_config.kwargs["BLOCK"]) == ([4] * 8, 64)


def test_threads_may_tune_one_kernel_at_once(gpu):
    kernel, x = tuned((16, 32)), gpu.tensor([1] * 8)
    totals = [gpu.tensor([number] * 8) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda total: kernel[over(8)](x, total, 8), totals))
    assert [total.tolist() for total in totals] == [[number + 1] * 8 for number in range(4)]


def test_do_bench_leaves_the_flush_out(gpu):
    kernel, out = fresh(put), gpu.tensor([0])
    assert triton.testing.do_bench(lambda: kernel[(1,)](out, 2), 0, 5) == 1.0
    assert "cuMemsetD32Async" in gpu.calls


@triton.jit
def add_to_rows(source, targets, rows):
    i = tl.arange(0, 128)
    for row in range(rows):
        tl.store(targets + row * 128 + i, tl.load(source + row * 128 + i) + 1)


@triton.jit
def add_to_rows_of_pair(pair, rows):
    add_to_rows(pair[0], pair[1], rows)


@pytest.mark.parametrize("view", ["plain", "strided", "in a tuple"])
def test_warm_launches_notice_when_their_arguments_come_to_overlap(gpu, cold, view):
    kernel = fresh(add_to_rows_of_pair if view == "in a tuple" else add_to_rows)
    for first_row, last in [(4, 1), (0, 1), (1, 3), (4, 1), (0, 1), (2, 2), (1, 3)] * 2:
        for _ in range(3):
            x, step = gpu.tensor([[0.0] * 128] * 8), 127 if view == "strided" else 1
            pair = tuple(x[at : at + 3, ::step].as_subclass(type(x)) for at in (0, first_row))
            for each in pair:
                each.ordinal = x.ordinal
            variant = kernel[(1,)](*([pair] if view == "in a tuple" else pair), 3)
            assert x[first_row + 2].tolist() == [last] * 128
            assert bool(variant.options.disabled) == (first_row in (1, 2))
    assert len(cold) == 2  # apart, and overlapping


@triton.jit
def add_to_two(a, b, first, second, rows):
    i = tl.arange(0, 128)
    for row in range(rows):
        total = tl.load(a + row * 128 + i) + tl.load(b + row * 128 + i)
        tl.store(first + row * 128 + i, total)
        tl.store(second + row * 128 + i, -total)


def test_addresses_that_have_passed_vouch_for_no_others(gpu):
    kernel, x = fresh(add_to_two), gpu.tensor([[1.0] * 128] * 16)
    for starts in [(0, 4, 8, 12), (4, 0, 8, 12), (0, 4, 1, 12), (0, 4, 8, 12), (0, 4, 8, 5)] * 2:
        for _ in range(3):
            variant = kernel[(1,)](*(x[at : at + 3].as_subclass(type(x)) for at in starts), 3)
            assert bool(variant.options.disabled) == any(at % 4 for at in starts)


@triton.jit
def add_to_counted(count, a, first, second):
    i = tl.arange(0, 128)
    for row in range(tl.load(count).to(tl.int32)):
        total = tl.load(a + row * 128 + i) + 1
        tl.store(first + row * 128 + i, total)
        tl.store(second + row * 128 + i, -total)


@pytest.mark.parametrize("step", [1, 127])
def test_addresses_that_have_passed_vouch_for_no_longer_arrays(gpu, step):
    kernel = fresh(add_to_counted)
    x, count, second = (gpu.tensor(each) for each in ([[0] * 128] * 6, [0], [0] * 512))
    for rows, last in [(2, 1), (4, 2), (1, 1), (2, 1), (3, 2)] * 2:
        a, first = (x[at : at + rows, ::step].as_subclass(type(x)) for at in (0, 2))
        for _ in range(3):
            x.zero_()
            variant = kernel[(1,)](count.fill_(rows), a, first, second)
            assert x[rows + 1].tolist() == [last] * 128
            assert bool(variant.options.disabled) == (rows > 2)
    assert kernel.shortcuts.repeater


@triton.jit
def square_from_table(table, x, out, steps):
    base = tl.multiple_of(tl.load(table).to(x.dtype), 16)
    tile, acc = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        acc = tl.dot(tl.load(base + step * 4096 + tile), tl.load(x + tile), acc)
    tl.store(out + tile, acc)


def test_the_map_for_a_loaded_address_follows_no_argument(gpu):
    torch = pytest.importorskip("torch")
    kernel, out = fresh(square_from_table), gpu.tensor([0] * 4096)
    for value in range(1, 5):
        x = gpu.tensor([value] * 8192, dtype=torch.float16)
        kernel[(1,)](gpu.tensor([x.data_ptr()], dtype=torch.int64), x, out, 2)
        assert {1024, x.data_ptr()} <= {*gpu.launches[-1].maps}
        assert out.tolist() == [128 * value**2] * 4096
    assert kernel.shortcuts.repeater

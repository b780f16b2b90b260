"""Autotuning and the other host helpers, on the CPU. `test_mock_gpu.py` has the timing."""

import numpy as np
import pytest
from runtime_support import accumulate, fresh, over, tuned

import tinytriton as triton
from tinytriton.runtime.tensor_descriptor import TensorDescriptor


def block_chosen_by(kernel, **more):
    x, total = np.ones(40, "f"), np.ones(40, "f")
    kernel[over(40)](x, total, 40, **more)
    assert total.tolist() == [2] * 40
    return kernel.best_config.kwargs["BLOCK"]


def test_the_first_config_that_compiles_runs_once():
    kernel, seen = tuned((128, 32, 16)), []
    kernel.configs[1].pre_hook = lambda named: seen.append((named["n"], named["BLOCK"]))
    assert block_chosen_by(kernel) == 32
    assert seen == [(40, 32)]
    with pytest.raises(triton.KernelError, match="assert"):
        block_chosen_by(tuned((128, 128)))


def test_a_tuned_name_cannot_be_given():
    with pytest.raises(triton.KernelError, match="autotune chooses `BLOCK`"):
        block_chosen_by(tuned(), BLOCK=16)


def test_pruning():
    pruning = {
        "early_config_prune": lambda configs, named, **_: configs[: named["n"] // 20],
        "perf_model": lambda BLOCK, **_: -BLOCK,
        "top_k": 0.1,
    }
    assert block_chosen_by(tuned(prune_configs_by=pruning)) == 32
    with pytest.raises(triton.KernelError, match="no config"):
        block_chosen_by(tuned(prune_configs_by={"early_config_prune": lambda *_: []}))


@pytest.mark.parametrize("top_k", [0, -1, 0.0, 1.5, True, "2", float("nan")])
def test_a_senseless_top_k_is_refused(top_k):
    with pytest.raises(ValueError, match="top_k"):
        tuned(prune_configs_by={"top_k": top_k})


def test_heuristics_see_earlier_ones_and_the_config():
    rules = {"n": lambda named: len(named["x"]), "BLOCK": lambda named: named["n"] * 2}
    configs = [triton.Config({}, num_warps=warps) for warps in (2, 4)]
    kernel = triton.autotune(configs, [])(triton.heuristics(rules)(fresh(accumulate)))
    x = np.ones(8, "f")
    compiled = kernel[(1,)](x, x)
    assert (compiled.arguments["BLOCK"].value, compiled.options.num_warps, x[7]) == (16, 2, 2)


def test_kernels_are_not_sequences():
    for kernel in (tuned(), accumulate):
        with pytest.raises(TypeError, match="not iterable"):
            iter(kernel)


def test_sizes():
    assert [triton.next_power_of_2(n) for n in (0, 1, 2, 3, np.int64(65))] == [0, 1, 2, 4, 128]
    assert [triton.cdiv(n, 4) for n in (0, 1, 4, triton.language.constexpr(5))] == [0, 1, 1, 2]


def test_a_host_descriptor_is_checked_and_passed():
    @triton.jit
    def shift(source, target):
        target.store([0, 0], source.load([1, 0]))

    source, target = np.arange(16, dtype="f").reshape(4, 4), np.ones((4, 4), "f")
    shift[(1,)](*(TensorDescriptor.from_tensor(each, [4, 4]) for each in (source, target)))
    assert target.ravel().tolist() == [*range(4, 16), 0, 0, 0, 0]
    with pytest.raises(triton.KernelError, match="last stride of 1"):
        TensorDescriptor.from_tensor(source.T, [4, 4])


def test_perf_report_tabulates_and_saves(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    bench = triton.testing.Benchmark(["n"], [1, 2], "k", [3, 4], ["a", "b"], "plot", {"c": 10})
    mark = triton.testing.perf_report(bench)(lambda n, k, c: (n * k * c, 0, 100))
    table = mark.run(save_path=tmp_path, return_df=True)
    assert table.to_dict("list") == {"n": [1, 2], "a": [30, 60], "b": [40, 80]}
    assert {path.name for path in tmp_path.glob("plot.*")} == {"plot.csv", "plot.png"}

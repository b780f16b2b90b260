"""`explain` with tensors on the mock GPU."""

from runtime_support import accumulate, fresh

from tinytriton.explain import as_text, record


def test_tensors_are_sampled_on_copies_and_every_launch_is_seen(gpu):
    kernel, x, total = fresh(accumulate), gpu.tensor([1.0] * 512), gpu.tensor([0.0] * 512)
    with record() as recording:
        for _ in range(3):
            kernel[(2,)](x, total, 512, BLOCK=256)
    assert total.tolist() == [3.0] * 512
    text = as_text(recording)
    assert "Launched 3 times" in text
    assert "Counted by simulating every program" in text


def test_nothing_is_copied_during_graph_capture(gpu):
    x, gpu.capturing = gpu.tensor([1.0] * 512), True
    with record() as recording:
        fresh(accumulate)[(2,)](x, x, 512, BLOCK=256)
    assert "cuMemcpyDtoH" not in gpu.calls
    assert "captured in a CUDA graph" in as_text(recording)

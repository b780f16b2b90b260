"""Measuring without PyTorch, on a driver whose memory is the host's."""

import ctypes
import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from tilebench.measure import on_device
from tilebench.measure.bare import BareDevice
from tilebench.measure.contenders import Variant
from tilebench.measure.sampling import Effort
from tilebench.workloads import find_workloads

CASE = """
title: Accumulate
kernel: |
  @triton.jit
  def accumulate(tail, total, copy, STEP: tl.constexpr):
      i = tl.arange(0, 64)
      x = tl.load(tail + STEP * i)
      tl.store(total + i, tl.load(total + i) + x)
      tl.store(copy + i, x)
constexpr: {STEP: 2}
inputs:
  x: {shape: [129], dtype: bfloat16}
  tail: x[1::2]
  total: {shape: [64], dtype: float32}
outputs:
  total: {expect: total + tail.astype(float32)}
  copy: {expect: tail}
benchmark:
  workloads: {accumulate: {}}
  configs: {STEP: [2, 1]}
"""


class HostDriver:
    def __init__(self):
        self.memory, self.clock, self.polled = {}, itertools.count(), set()

    def cuMemAlloc(self, size):
        array = np.zeros(size, np.uint8)
        self.memory[array.ctypes.data] = array
        return 0, array.ctypes.data

    def cuMemcpyHtoD(self, target, source, size, stream=None):
        ctypes.memmove(target, source, size)
        return (0,)

    cuMemcpyDtoH = cuMemcpyDtoDAsync = cuMemcpyHtoD

    def cuEventCreate(self, flags):
        return 0, next(self.clock)

    def cuEventQuery(self, event):
        done = event in self.polled
        self.polled.add(event)
        return (0 if done else SimpleNamespace(name="CUDA_ERROR_NOT_READY"),)

    def cuEventElapsedTime(self, start, stop):
        return 0, 0.25

    def __getattr__(self, name):
        return lambda *arguments: (0,)


class HostDevice(BareDevice):
    backend = "interpreter"

    def __init__(self):
        self.driver, self._spin, self._flushed = HostDriver(), 0, SimpleNamespace(address=0, size=0)

    def properties(self):
        return {"uuid": ""}

    def view(self, buffer, start, like):
        memory = self.driver.memory[buffer.address]
        return np.ndarray(like.shape, like.dtype, memory, start, like.strides)


@pytest.fixture
def workload(tmp_path, monkeypatch):
    (tmp_path / "case.yaml").write_text(CASE)
    monkeypatch.setattr(on_device, "_device", HostDevice(), raising=False)
    return find_workloads([tmp_path])[0]


def test_outputs_are_judged_by_expect_and_updates_are_undone(workload):
    right, wrong = Variant(config="STEP=2"), Variant(config="STEP=1")
    assert on_device.check(workload, right)["status"] == "ok"
    (timing,) = on_device.time_variants(workload, [right], Effort(fewest=2))
    assert timing["rounds"] == [0.00025] * 2 and timing["stop"] == "settled"
    assert on_device._problems[workload].mismatch() == ""
    assert "elements differ" in on_device.check(workload, wrong)["detail"]

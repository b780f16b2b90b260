"""A stand-in for the GPU: tensors on the CPU, kernels on the interpreter, and a scripted clock.

Only `torch.cuda` is replaced, so tilebench's own device code runs. A kernel's name can ask for
trouble: one that contains `faults` does so when its BLOCK is 64.
"""

import random
import time
from types import SimpleNamespace

from tilebench.measure.torch_device import TorchDevice

PROPERTIES = SimpleNamespace(
    name="Fake GPU", uuid="0", major=8, minor=0, L2_cache_size=1024, multi_processor_count=4,
    max_threads_per_multi_processor=2048, regs_per_multiprocessor=65536,
    shared_memory_per_multiprocessor=233472,
)  # fmt: skip


class FakeCuda:
    def __init__(self):
        self.now, self.fault, self.hung = 0.0, None, False
        self.noise = random.Random(0)

    def current_device(self):
        return 0

    def get_device_properties(self, index):
        return PROPERTIES

    def _sleep(self, cycles):
        pass

    def Event(self, enable_timing):
        return FakeEvent(self)

    def on_event(self, event):
        """A kernel takes a microsecond for each PTX statement that it compiles to."""
        if not hasattr(event, "grid"):
            return
        if "faults" in event.kernel.name and event.kernel.arguments["BLOCK"].value == 64:
            self.fault = "an illegal memory access"
        self.now += 1e-6 * event.kernel.asm["ptx"].count(";")


class FakeEvent:
    def __init__(self, cuda):
        self.cuda = cuda

    def record(self):
        self.cuda.now += self.cuda.noise.uniform(5e-6, 5.1e-6)
        self.time, self.polls = self.cuda.now, 0

    def query(self):
        if self.cuda.fault:
            raise RuntimeError(f"CUDA error: {self.cuda.fault}\nmore lines")
        if self.cuda.hung:
            time.sleep(0.01)
        self.polls += 1
        return self.polls > 1 and not self.cuda.hung

    def elapsed_time(self, stop):
        return 1000 * (stop.time - self.time)


class FakeGpu(TorchDevice):
    torch_name, backend, ceiling_size, hang_seconds = "cpu", "interpreter", 32, 0.3

    def __init__(self, watch=True):
        super().__init__()
        self.cuda = FakeCuda()
        self._watching = []
        for name in ("tinytriton", "tinytriton_base", "tinytriton_head") if watch else ():
            try:
                package = __import__(name)
            except ImportError:
                continue
            self._watching.append(package.observe(self.cuda.on_event))
            self._watching[-1].__enter__()

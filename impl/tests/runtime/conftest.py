import pytest
from verify_support import passes_with_fault

from tinytriton import pipeline
from tinytriton.runtime import launch
from tinytriton.runtime.arrays import torch_classes
from tinytriton.runtime.compiled import CompiledKernel
from tinytriton.runtime.cuda import device, launcher, tensor_maps, timing, transfer
from tinytriton.verify import ledger


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYTRITON_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("BACKEND", "ARCH", "DISABLE"):
        monkeypatch.delenv(f"TINYTRITON_{name}", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def cold(monkeypatch):
    """Grows by one with each call that takes the general path."""
    calls, run = [], launch.Call.run
    monkeypatch.setattr(launch.Call, "run", lambda *a: calls.append(1) or run(*a))
    return calls


@pytest.fixture
def gpu(monkeypatch):
    """A mock driver. `gpu.tensor(...)` makes a torch tensor that claims to be on it."""
    pytest.importorskip("cuda.bindings")
    torch = pytest.importorskip("torch")
    from mock_driver import MockDriver

    mock, prepare = MockDriver(), CompiledKernel.prepare

    class OnGpu(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl
        is_cuda, ordinal = True, 0

        def get_device(self):
            return self.ordinal

    def tensor(data, ordinal=0, dtype=torch.float32):
        made = torch.as_tensor(data, dtype=dtype).clone().as_subclass(OnGpu)
        made.ordinal = ordinal
        return made

    def recording(kernel, backend):
        prepare(kernel, backend)
        if backend == "cuda":
            mock.kernels.append(kernel)

    torch_classes.add(OnGpu)
    mock.tensor, mock.stream = tensor, 7
    for module in (device, launcher, tensor_maps, timing, transfer):
        monkeypatch.setattr(module, "api", lambda: mock)
    monkeypatch.setattr(timing, "_FLUSH_BYTES", 1024)
    monkeypatch.setattr(CompiledKernel, "prepare", recording)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda _: mock.stream, False)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    remembered = (device.why_no_gpu, device.get_device, tensor_maps.tensor_maps)
    for each in remembered:
        each.cache_clear()
    yield mock
    for each in remembered:
        each.cache_clear()


@pytest.fixture
def verified(own_cache, tmp_path, monkeypatch):
    """Verifies launches on the simulator, as part of a run that is not this process's to end."""
    monkeypatch.setenv(ledger.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr(ledger, "_folder", None)
    monkeypatch.setenv("TINYTRITON_VERIFY", "1")
    monkeypatch.setenv("TINYTRITON_BACKEND", "simulator")
    return lambda: ledger.read(tmp_path)


@pytest.fixture
def plant(monkeypatch):
    def plant(*names, **fault):
        monkeypatch.setattr(pipeline, "TILE_PASSES", passes_with_fault(*names, **fault))

    return plant

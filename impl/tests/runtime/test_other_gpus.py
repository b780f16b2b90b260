"""On mock machines: the code that each GPU gets, and what is said of an old driver."""

import ctypes
import struct
from types import SimpleNamespace

import pytest
from mock_driver import MockDriver, Refusal
from runtime_support import fresh, put

import tinytriton as triton
from tinytriton.cli import checkup
from tinytriton.codegen.toolchain import Release
from tinytriton.ir.tensor_maps import ArrayShape, TensorMapSpec
from tinytriton.ir.types import F16
from tinytriton.runtime.cuda import device
from tinytriton.runtime.cuda.tensor_maps import TensorMaps
from tinytriton.runtime.errors import CudaError


def become(gpu, major, minor):
    gpu.attributes |= {"COMPUTE_CAPABILITY_MAJOR": major, "COMPUTE_CAPABILITY_MINOR": minor}
    gpu.attributes["MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"] = 100_000


@pytest.mark.parametrize(
    ("capability", "variables", "arch", "chip"),
    [
        ((8, 6), {}, "sm_86", "sm_86"),
        ((8, 9), {"TINYTRITON_ARCH": "sm_80"}, "sm_80", "sm_89"),
        ((9, 0), {"TINYTRITON_ARCH": "sm_89"}, "sm_89", "sm_90"),
        ((9, 0), {"TRITON_OVERRIDE_ARCH": "sm89"}, "sm_89", "sm_90"),
        ((9, 0), {"TRITON_OVERRIDE_ARCH": "sm100"}, "sm_80", "sm_90"),
        ((10, 0), {}, "sm_100a", "sm_100a"),
        ((12, 0), {"TINYTRITON_ARCH": "sm_80"}, "sm_80", "sm_120"),
    ],
)
def test_a_gpu_gets_its_own_target(gpu, monkeypatch, capability, variables, arch, chip):
    become(gpu, *capability)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    kernel = fresh(put)[(1,)](gpu.tensor([0]), 2)
    assert kernel.options.target == type(kernel.options.target)(arch, chip, 100_000)
    assert f".target {arch}\n" in kernel.asm["ptx"]


@pytest.mark.parametrize(
    ("capability", "arch"), [((8, 6), "sm_89"), ((10, 0), "sm_90a"), ((12, 0), "sm_100a")]
)
def test_code_for_another_gpu_is_refused(gpu, capability, arch):
    become(gpu, *capability)
    with triton.configure(arch=arch), pytest.raises(CudaError, match=f"cannot run {arch} code"):
        fresh(put)[(1,)](gpu.tensor([0]), 2)


@pytest.mark.parametrize(("capability", "early"), [((8, 9), False), ((12, 0), True)])
def test_a_dependent_launch_starts_early_where_the_code_can_wait(gpu, capability, early):
    become(gpu, *capability)
    fresh(put)[(1,)](gpu.tensor([0]), 2, launch_pdl=True)
    assert hasattr(gpu.launches[-1], "attribute") == early


@pytest.mark.parametrize(("major", "second_word"), [(9, 3 << 20), (10, 1 << 20), (12, 1 << 20)])
def test_a_map_on_blackwell_claims_no_room_after_its_base(gpu, monkeypatch, major, second_word):
    def replace_address(self, encoded, address):
        ctypes.memmove(encoded.getPtr(), struct.pack("QQ", address, 3 << 20), 16)

    monkeypatch.setattr(MockDriver, "_cuTensorMapReplaceAddress", replace_address)
    become(gpu, major, 0)
    spec = TensorMapSpec(SimpleNamespace(element=F16), (64, 64), 128)
    maps = TensorMaps(device.Device(0), 0, spec, ArrayShape(0, (64, 2**31), (128,)))
    for address in (4096, 8192):  # the first is encoded, and the second replaces it
        assert struct.unpack_from("QQ", maps[address]) == (address, second_word)


@pytest.mark.parametrize("reads_ptx", [True, False])
def test_a_driver_that_refuses_the_cubin_gets_the_ptx(gpu, monkeypatch, reads_ptx):
    def load(self, image, load=MockDriver._cuModuleLoadData):
        if image.startswith(b"\x7fELF"):
            raise Refusal("INVALID_IMAGE")
        if not reads_ptx:
            raise Refusal("UNSUPPORTED_PTX_VERSION")
        return load(self, image)

    monkeypatch.setattr(MockDriver, "_cuModuleLoadData", load)
    if reads_ptx:
        fresh(put)[(1,)](out := gpu.tensor([0]), 2)
        assert out.item() == 2
    else:
        with pytest.raises(CudaError, match=r"driver is too old.*`cuda12` extra"):
            fresh(put)[(1,)](gpu.tensor([0]), 2)


@pytest.fixture
def doctor(gpu, monkeypatch, capsys):
    def doctor(ptxas):
        monkeypatch.setattr(checkup.settings, "BACKENDS", ())
        monkeypatch.setattr(checkup, "find_ptxas", lambda: ptxas and "ptxas")
        monkeypatch.setattr(checkup, "release_of", lambda _: Release(*ptxas))
        return checkup.check_machine(), " ".join(capsys.readouterr().out.split())

    return doctor


@pytest.mark.parametrize(
    ("driver", "ptxas", "status", "said"),
    [
        (13000, (13, 5), 0, "ok loading a CUDA 13.0 driver loads what ptxas 13.5 assembles"),
        (12020, (12, 8), 0, "ok loading"),
        (12040, (13, 0), 0, "so the driver assembles each kernel itself fix: update the driver"),
        (12020, (13, 0), 1, "FAILED loading a CUDA 12.2 driver cannot load what ptxas 13.0"),
        (12020, None, 1, "FAILED loading there is no ptxas"),
        (11080, (12, 8), 1, "FAILED driver CUDA 11.8 is too old"),
    ],
)
def test_doctor_checks_the_driver_against_the_assembler(gpu, doctor, driver, ptxas, status, said):
    gpu.version = driver
    found, text = doctor(ptxas)
    assert found == status and said in text and "ok bindings" in text


def test_doctor_finds_bindings_that_are_too_new_for_the_driver(gpu, doctor, monkeypatch):
    def missing(*arguments):
        raise RuntimeError('Function "cuEventElapsedTime" not found')

    monkeypatch.setattr(MockDriver, "_cuEventElapsedTime", missing)
    status, text = doctor((12, 8))
    assert status == 1 and "FAILED bindings the NVIDIA driver is older" in text and "cuda12" in text

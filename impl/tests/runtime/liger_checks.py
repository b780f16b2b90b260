"""Liger's kernels against PyTorch. `test_liger.py` runs this file under `tinytriton run`."""

import liger_kernel.transformers.functional as liger
import pytest
import torch
import torch.nn.functional as F

import tinytriton

ROWS, WIDTH, EPS = 5, 70, 1e-5
MATRIX, VECTOR = (ROWS, WIDTH), (WIDTH,)
LABELS = torch.tensor([3, 69, -100, 0, 41])
TARGET = torch.linspace(-2, 2, ROWS * WIDTH).reshape(MATRIX).sin().softmax(-1)


def rms(x):
    return x * (x.square().mean(-1, keepdim=True) + EPS).rsqrt()


def sparsemax(x):
    ordered = x.sort(-1, descending=True).values
    thresholds = (ordered.cumsum(-1) - 1) / torch.arange(1, WIDTH + 1)
    return (x - thresholds.amax(-1, keepdim=True)).clamp(min=0)


def jsd(x):
    p, q = TARGET, x.softmax(-1)
    mean = (p + q) / 2
    return (p * (p / mean).log() + q * (q / mean).log()).sum() / 2 / ROWS


# name: the shapes of the inputs, Liger's function, and the same in PyTorch
CHECKS = {
    "rms_norm": (
        [MATRIX, VECTOR],
        lambda x, w: liger.liger_rms_norm(x, w, EPS),
        lambda x, w: rms(x) * w,
    ),
    "fused_add_rms_norm": (
        [MATRIX, MATRIX, VECTOR],
        lambda x, r, w: torch.stack(liger.liger_fused_add_rms_norm(x, r, w, EPS)),
        lambda x, r, w: torch.stack([rms(x + r) * w, x + r]),
    ),
    "layer_norm": (
        [MATRIX, VECTOR, VECTOR],
        lambda x, w, b: liger.liger_layer_norm(x, w, b, EPS),
        lambda x, w, b: F.layer_norm(x, VECTOR, w, b, EPS),
    ),
    "group_norm": (
        [(2, 6, 20), (6,), (6,)],
        lambda x, w, b: liger.liger_group_norm(x, w, b, 6, 3, EPS),
        lambda x, w, b: F.group_norm(x, 3, w, b, EPS),
    ),
    "poly_norm": (
        [MATRIX, (3,), ()],
        lambda x, w, b: liger.liger_poly_norm(x, w, b, EPS),
        lambda x, w, b: w[0] * rms(x**3) + w[1] * rms(x**2) + w[2] * rms(x) + b,
    ),
    "dyt": (
        [MATRIX, (1,), VECTOR, VECTOR],
        liger.liger_dyt,
        lambda x, alpha, gamma, beta: (alpha * x).tanh() * gamma + beta,
    ),
    "swiglu": ([MATRIX, MATRIX], liger.liger_swiglu, lambda a, b: F.silu(a) * b),
    "geglu": ([MATRIX, MATRIX], liger.liger_geglu, lambda a, b: F.gelu(a, approximate="tanh") * b),
    "softmax": ([MATRIX], liger.liger_softmax, lambda x: x.softmax(-1)),
    "sparsemax": ([MATRIX], liger.liger_sparsemax, sparsemax),
    "cross_entropy": (
        [MATRIX],
        lambda x: liger.liger_cross_entropy(x, LABELS, label_smoothing=0.1, softcap=3.0),
        lambda x: F.cross_entropy(3 * (x / 3).tanh(), LABELS, label_smoothing=0.1),
    ),
    "kl_div": (
        [MATRIX],
        lambda x: liger.liger_kl_div(x.log_softmax(-1), TARGET, reduction="batchmean"),
        lambda x: F.kl_div(x.log_softmax(-1), TARGET, reduction="batchmean"),
    ),
    "jsd": ([MATRIX], lambda x: liger.liger_jsd(x.log_softmax(-1), TARGET.log()), jsd),
    "tvd": (
        [MATRIX],
        lambda x: liger.liger_tvd(x.softmax(-1), TARGET, reduction="sum"),
        lambda x: (x.softmax(-1) - TARGET).abs().sum() / 2,
    ),
}
IN_BFLOAT16 = ("rms_norm", "layer_norm", "swiglu", "cross_entropy")


@pytest.fixture(autouse=True)
def multiprocessors(monkeypatch):
    """Liger's DyT counts a GPU's multiprocessors, and has no answer for a CPU."""
    monkeypatch.setattr("liger_kernel.ops.dyt.infer_device", lambda: "cuda")
    properties = type("Properties", (), {"multi_processor_count": 3})
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)


def results(function, inputs):
    """The output, and the gradient of each input."""
    leaves = [each.clone().requires_grad_() for each in inputs]
    output = function(*(leaf.clone() for leaf in leaves))
    kept = output.detach().clone()
    output.backward(torch.linspace(0.5, 2, output.numel()).reshape(output.shape).to(output.dtype))
    return [kept.float(), *(leaf.grad.float() for leaf in leaves)]


@pytest.mark.parametrize("backend", ["interpreter", "simulator", "cpu"])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, "float32") for name in CHECKS), *((name, "bfloat16") for name in IN_BFLOAT16)],
)
def test_forward_and_backward(name, dtype, backend):
    shapes, ours, reference = CHECKS[name]
    torch.manual_seed(0)
    inputs = [torch.randn(shape).to(getattr(torch, dtype)) for shape in shapes]
    events = []
    with tinytriton.configure(backend=backend), tinytriton.observe(events.append):
        actual = results(ours, inputs)
    assert {event.backend for event in events} == {backend}
    tolerance = 2e-5 if dtype == "float32" else 2**-6
    for got, expected in zip(actual, results(reference, [x.float() for x in inputs]), strict=True):
        scale = expected.abs().max().item()
        torch.testing.assert_close(got, expected, rtol=0, atol=tolerance * scale)

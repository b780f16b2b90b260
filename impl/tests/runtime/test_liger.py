"""A kernel library and PyTorch under `tinytriton run`, which is kept out of this process."""

import importlib.util
from pathlib import Path

import pytest
from runtime_support import python

RUN = ("-m", "tinytriton", "run")


def needs(*names):
    absent = [name for name in names if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


@needs("torch", "liger_kernel")
def test_ligers_norms_activations_and_losses_match_pytorch(tmp_path):
    checks = Path(__file__).with_name("liger_checks.py")
    said = python(tmp_path, *RUN, "-m", "pytest", "-q", "--noconftest", "--tb=short", str(checks))
    assert "54 passed" in said


@needs("torch")
def test_adamw_and_torch_compile(tmp_path):
    script = """
        import torch, triton, triton.language as tl

        @triton.autotune([triton.Config({"BLOCK": size}) for size in (8, 16)], ["n"])
        @triton.jit
        def double(x, n, BLOCK: tl.constexpr):
            i = tl.arange(0, BLOCK)
            tl.store(x + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)

        graphs = []

        @torch.compile(backend=lambda graph, _: graphs.append(graph) or graph)
        def f(x):
            y = x.sin()
            double[(1,)](y, 5)
            double.fn[(1,)](y, 5, BLOCK=8)
            return y.cos()

        x = torch.nn.Parameter(torch.ones(5))
        x.sum().backward()
        torch.optim.AdamW([x], lr=0.5, weight_decay=0).step()
        x = x.detach()
        torch.testing.assert_close(x, torch.full((5,), 0.5))
        torch.testing.assert_close(f(x), (4 * x.sin()).cos())
        print(triton.__name__, len(graphs))
    """
    assert python(tmp_path, *RUN, "main.py", files={"main.py": script}) == "tinytriton 2\n"

"""Whole programs: the command, the entry point, the order of imports, workers and caches."""

import json
import os
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

from tinytriton.codegen.toolchain import find_ptxas
from tinytriton.compat.pytorch.imports import has_upstream

ROOT = Path(__file__).parents[3]
RUN = ("-m", "tinytriton", "run")
needs_upstream = pytest.mark.skipif(not has_upstream(), reason="needs upstream Triton")

START = """
import json, torch, torch._inductor.config as config
config.cpp.vec_isa_ok, config.cpu_backend = False, "triton"
x = torch.randn(4, 50, device="cuda" if torch.cuda.is_available() else "cpu")

def launches(function):
    import tinytriton
    events = []
    with tinytriton.observe(events.append):
        torch.testing.assert_close(function(x), model(x))
    return sum(isinstance(event, tinytriton.Launch) for event in events)

def model(x):
    return x.softmax(1).sum(0)
"""


def python(folder, program, *launcher, **variables):
    """What the program's last line prints, as JSON, and its warnings."""
    (folder / "main.py").write_text(START + textwrap.dedent(program))
    # As pip would record it, for a tree that is not installed.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ((name, target),) = project["entry-points"]["torch_dynamo_backends"].items()
    (record := folder / "tinytriton-0.dist-info").mkdir(exist_ok=True)
    (record / "entry_points.txt").write_text(f"[torch_dynamo_backends]\n{name} = {target}\n")
    paths = os.pathsep.join([str(ROOT / "impl"), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"TORCHINDUCTOR_COMPILE_THREADS": "1", "PYTHONPATH": paths}
    environment |= {"TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"), **variables}
    command = [sys.executable, *launcher, "main.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-6000:]
    return json.loads(done.stdout.splitlines()[-1]), done.stderr


def test_the_backend_is_found_by_name_after_inductor_has_looked_for_triton(tmp_path):
    program = """
        import sys, torch._inductor.compile_fx, torch._inductor.runtime.triton_heuristics
        assert "tinytriton" not in sys.modules
        print(launches(torch.compile(model, backend="tinytriton")))
    """
    assert python(tmp_path, program)[0] == 2


def test_plain_compile_under_the_command_with_workers_and_then_from_the_cache(tmp_path):
    program = """
        from torch._dynamo.utils import counters
        from torch._inductor.async_compile import AsyncCompile
        AsyncCompile.wait_pool_ready()
        count = launches(torch.compile(model))
        hits = counters["inductor"]["fxgraph_cache_hit"]
        print(json.dumps([count, AsyncCompile.use_process_pool(), hits]))
    """
    assert python(tmp_path, program, *RUN, TORCHINDUCTOR_COMPILE_THREADS="2")[0] == [2, True, 0]
    assert python(tmp_path, program, *RUN, TRITON_INTERPRET="1")[0] == [2, False, 1]
    kept = {path.suffix for path in (tmp_path / "inductor").rglob("*")}
    assert ".py" in kept and not kept & {".cubin", ".ptx"}


@pytest.mark.parametrize("start", ["subprocess", "spawn"])
def test_what_a_worker_has_compiled_is_neither_traced_nor_compiled_again(tmp_path, start):
    if not (ptxas := find_ptxas()):
        pytest.skip("needs ptxas")
    (tmp_path / "ptxas").symlink_to(ptxas)
    (tmp_path / "no folder").touch()
    program = """
        import os, tinytriton
        from torch._inductor.async_compile import AsyncCompile
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        if __name__ == "__main__":
            os.environ["TRITON_PTXAS_PATH"] = os.path.abspath("ptxas")  # as PyTorch does to workers
            AsyncCompile.wait_pool_ready()
            del os.environ["TRITON_PTXAS_PATH"]
            os.environ["TINYTRITON_DISABLE"] = "licm"
            CachingAutotuner.run, events = lambda *args, **kwargs: None, []
            with tinytriton.configure(backend="cuda", arch="sm_80"):
                with tinytriton.observe(events.append):
                    torch.compile(model)(x)
            kernels = [event.kernel for event in events]
            facts = [[*k.timings, *k.options.disabled, k.options.target.arch] for k in kernels]
            print(json.dumps([facts, all(k.asm["cubin"] for k in kernels)]))
    """
    variables = {"TORCHINDUCTOR_COMPILE_THREADS": "2", "TORCHINDUCTOR_WORKER_START": start}
    variables["TINYTRITON_CACHE_DIR"] = str(tmp_path / "no folder")
    (facts, are_assembled), _ = python(tmp_path, program, *RUN, **variables)
    assert len(facts) >= 2 and facts == [["licm", "sm_80"]] * len(facts) and are_assembled


@needs_upstream
def test_upstreams_library_is_hashed_only_for_its_own_graphs(tmp_path):
    program = """
        from torch._inductor.codecache import CacheBase
        from torch._inductor.runtime import triton_compat
        theirs, hashed = triton_compat.triton_key.__wrapped__, []
        for is_ours in (True, False):
            with config.patch(use_tinytriton=is_ours):
                CacheBase.get_system()
                hashed.append(theirs.cache_info().misses)
        print(hashed)
    """
    assert python(tmp_path, program, *RUN)[0] == [0, 1]


@needs_upstream
def test_both_compilers_share_a_process_and_a_cache(tmp_path):
    program = """
        counts = []
        config.cpu_backend, config.cpp.vec_isa_ok = "cpp", False
        for backend in ("inductor", "tinytriton") * 2:
            torch.compiler.reset()
            counts.append(launches(torch.compile(model, backend=backend)))
        print(counts)
    """
    assert python(tmp_path, program, *RUN, "--upstream-inductor")[0] == [0, 2, 0, 2]


def test_an_unknown_release_is_left_alone_with_a_warning(tmp_path):
    (tmp_path / "torch" / "_inductor").mkdir(parents=True)
    (tmp_path / "torch" / "__init__.py").write_text("from torch.version import __version__")
    (tmp_path / "torch" / "version.py").write_text("__version__ = '2.10.0+cu128'")
    (tmp_path / "torch" / "_inductor" / "compile_fx.py").touch()
    command = [sys.executable, *RUN, "-c", "import torch._inductor.compile_fx"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT / "impl")])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "not using TinyTriton" in done.stderr and "this is 2.10.0+cu128" in done.stderr
    assert "--upstream-inductor" in done.stderr

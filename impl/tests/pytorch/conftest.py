import pytest

import tinytriton


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def fresh_compiler(caches, monkeypatch):
    torch = pytest.importorskip("torch")
    config = pytest.importorskip("torch._inductor.config")

    monkeypatch.setenv("TINYTRITON_CACHE_DIR", str(caches / "ours"))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(caches / "inductor"))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(caches / "upstream"))  # Inductor would set it
    torch.manual_seed(0)
    # Inductor would find the CPU's vector instructions by compiling C++, for seconds.
    with config.patch({"compile_threads": 1, "cpp.vec_isa_ok": False}):
        yield
    torch.compiler.reset()


@pytest.fixture
def launched():
    """The names of the kernels that TinyTriton launches."""
    names = []

    def note(event):
        if isinstance(event, tinytriton.Launch):
            names.append(event.kernel.name)

    with tinytriton.observe(note):
        yield names

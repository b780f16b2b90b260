import pytest

import tinytriton as triton


@pytest.fixture
def cpu(tmp_path, monkeypatch):
    """The backend `cpu` with two threads, in every thread and child, and an empty cache."""
    monkeypatch.setenv("TINYTRITON_BACKEND", "cpu")
    monkeypatch.setenv("TINYTRITON_CPU_THREADS", "2")
    monkeypatch.setenv("TINYTRITON_CACHE_DIR", str(tmp_path / "cache"))
    with triton.configure(verify_ir=True):
        yield

"""`tinytriton run`, with a stand-in for upstream and without."""

import pytest
from runtime_support import python

import tinytriton

RUN = ("-m", "tinytriton", "run")
UPSTREAM = {"triton/__init__.py": "import triton.inner", "triton/inner.py": "import triton"}
LIBRARY = """
    try:
        import triton
        name = triton.inner.triton.__name__
    except ImportError:
        name = "absent"
"""
MAIN = """
    import importlib, importlib.metadata, importlib.util, os, subprocess, sys
    import triton, triton.language as tl
    import torch.library
    from triton.language.extra.cuda.libdevice import tanh
    from triton.runtime import driver
    from triton.runtime.jit import JITFunction

    assert importlib.import_module("triton.language") is tl is triton.language
    assert importlib.util.find_spec("triton") and driver.active
    assert importlib.metadata.version("triton") == triton.__version__ == "3.9.0"
    print(triton.__name__, torch.library.name, *sys.argv[1:], flush=True)
    code = "import triton, sitecustomize; print(triton.__name__, sitecustomize.MARK)"
    subprocess.run([sys.executable, "-c", code], cwd="/", check=True)
"""


@pytest.mark.parametrize("installed", [True, False])
def test_users_get_ours_and_pytorch_gets_upstream(tmp_path, installed):
    files = {"main.py": MAIN, "torch/__init__.py": "", "torch/library.py": LIBRARY}
    files |= UPSTREAM if installed else {"triton.py": "raise ImportError"}
    files["site/sitecustomize.py"] = "MARK = 'theirs'"
    arguments = *RUN, "main.py", "--help", "-m"
    said = python(tmp_path, *arguments, files=files, PYTHONPATH=str(tmp_path / "site"))
    upstream = "triton" if installed else "absent"
    assert said.split() == ["tinytriton", upstream, "--help", "-m", "tinytriton", "theirs"]


def test_the_one_liner_in_conftest_reaches_xdist_workers(tmp_path):
    files = {
        "conftest.py": "import tinytriton; tinytriton.redirect_imports()",
        "test_it.py": "import triton\ndef test_it(): assert triton.__name__ == 'tinytriton'",
    }
    arguments = "-m", "pytest", "-p", "xdist.plugin", "-n1"
    assert "1 passed" in python(
        tmp_path, *arguments, files=files, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )


IMPORTORSKIP = """
    import pytest, torch.library, tinytriton.language
    from unittest import mock

    def test_present():
        assert pytest.importorskip("triton", minversion="3.9") is tinytriton
        assert pytest.importorskip(modname="triton.language") is tinytriton.language
        assert pytest.importorskip("torch.library") is torch.library

    def test_patched_by_name(monkeypatch):
        monkeypatch.setattr("triton.language.exp", 1)
        with mock.patch("triton.language.log", 2):
            assert (tinytriton.language.exp, tinytriton.language.log) == (1, 2)

    def test_absent():
        pytest.importorskip("triton.inner")
"""


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("command", [RUN, ()])
def test_pytest_finds_ours_by_name(tmp_path, installed, command):
    files = {"test_it.py": IMPORTORSKIP, "torch/__init__.py": "", "torch/library.py": LIBRARY}
    files |= UPSTREAM if installed else {"triton.py": "raise ImportError"}
    if not command:
        files["conftest.py"] = "import tinytriton; tinytriton.redirect_imports()"
    arguments = *command, "-m", "pytest", "-rs"
    said = python(tmp_path, *arguments, files=files, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "2 passed, 1 skipped" in said
    assert "SKIPPED [1] test_it.py:16" in said


def test_load_module_redirects_one_file_and_its_siblings(tmp_path):
    (tmp_path / "kernels.py").write_text("import triton\nimport helper")
    (tmp_path / "helper.py").write_text("import triton")
    ours = tinytriton.load_module(tmp_path / "kernels.py")
    other = tinytriton.load_module(tmp_path / "kernels.py", implementation="json")
    assert ours.triton is ours.helper.triton is tinytriton
    assert other.helper.triton.__name__ == "json"

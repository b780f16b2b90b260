"""Makes `import triton` mean TinyTriton, for every importer but PyTorch and Triton itself.

`sys.modules["triton"]` is left to upstream, so both compilers can live in one process.
"""

from __future__ import annotations

import builtins
import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from types import ModuleType
from typing import Any

import tinytriton
from tinytriton.compat.pytorch import choice, hooks

__all__ = ["load_module", "redirect_imports"]

_OURS = tinytriton.__name__
_STARTUP = str(Path(__file__).with_name("startup"))
_UPSTREAM_PACKAGES = ("torch", "triton", "functorch")
_plain_import = builtins.__import__


def redirect_imports() -> None:
    """From now on, in this process and those that it starts, `import triton` gives TinyTriton."""
    reach_children(os.environ)
    if hasattr(builtins.__import__, "redirects_triton"):
        return

    @hooks.around_imports_of_triton
    def _(previous: Any, name: str, importer: Any, locals: Any, fromlist: Any, level: int) -> Any:
        # C code passes an empty list, and then looks in sys.modules for the name that it gave.
        if level == 0 and _names_triton(name) and fromlist != [] and not _keeps_upstream(importer):
            name = _renamed(name, _OURS)
        return previous(name, importer, locals, fromlist, level)

    vars(builtins.__import__)["redirects_triton"] = True
    _redirect(
        importlib, "import_module", lambda name: importlib.import_module(_renamed(name, _OURS))
    )
    _redirect(importlib.util, "find_spec", _find_spec)
    _redirect(importlib.metadata, "version", lambda _: tinytriton.__version__)
    hooks.when_imported("pytest", _redirect_importorskip)
    choice.update_default()


def reach_children(environment: MutableMapping[str, str]) -> None:
    """Have any Python started with this environment run `startup/sitecustomize.py`."""
    paths = [path for path in environment.get("PYTHONPATH", "").split(os.pathsep) if path]
    if _STARTUP not in paths:
        environment["PYTHONPATH"] = os.pathsep.join([_STARTUP, *paths])


def load_module(path: str | os.PathLike[str], implementation: str = _OURS) -> ModuleType:
    """Run a Python file as a new module, in which `triton` means the package `implementation`.

    That holds too in the files beside it that it imports.
    """
    return _load(Path(path).resolve(), implementation, {})


def _load(path: Path, implementation: str, siblings: dict[Path, ModuleType]) -> ModuleType:
    def scoped_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level == 0 and _names_triton(name):
            return _plain_import(_renamed(name, implementation), globals, locals, fromlist)
        sibling = path.with_name(f"{name}.py")
        if level == 0 and sibling != path and name not in sys.stdlib_module_names:
            if sibling in siblings:
                return siblings[sibling]
            if sibling.is_file():
                return _load(sibling, implementation, siblings)
        return builtins.__import__(name, globals, locals, fromlist, level)

    digest = hashlib.sha256(bytes(path)).hexdigest()[:8]
    module = siblings[path] = ModuleType(f"{path.stem}_{digest}_for_{implementation}")
    module.__file__ = str(path)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": scoped_import}
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


def _redirect(module: ModuleType, attribute: str, answer: Callable[[str], Any]) -> None:
    """Have `answer` stand in for a function of `importlib` when it is asked about Triton."""
    original = getattr(module, attribute)

    @functools.wraps(original)
    def redirected(*args: Any, **kwargs: Any) -> Any:
        name: Any = args[0] if args else kwargs.get("name", kwargs.get("distribution_name"))
        if _names_triton(name) and not _keeps_upstream(sys._getframe(1).f_globals):
            return answer(name)
        return original(*args, **kwargs)

    setattr(module, attribute, redirected)


def _redirect_importorskip(pytest: ModuleType) -> None:
    """It imports a name, and then returns what `sys.modules` has there, which is upstream's."""
    original = pytest.importorskip

    @functools.wraps(original)
    def redirected(modname: str, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True  # so that a skip is reported at the caller's line
        name = _renamed(modname, _OURS) if _names_triton(modname) else modname
        return original(name, *args, **kwargs)

    vars(pytest)["importorskip"] = redirected


def _find_spec(name: str) -> Any:
    return importlib.util.find_spec(_renamed(name, _OURS))


def _names_triton(name: Any) -> bool:
    return isinstance(name, str) and (name == "triton" or name.startswith("triton."))


def _renamed(name: str, package: str) -> str:
    return package + name.removeprefix("triton")


def _keeps_upstream(importer: Mapping[str, Any]) -> bool:
    name = getattr(importer.get("__spec__"), "name", None) or str(importer.get("__name__"))
    if name.partition(".")[0] in _UPSTREAM_PACKAGES:
        return True
    # Inductor also runs its workers and its generated modules as scripts.
    folders = Path(str(importer.get("__file__"))).parts[:-1]
    return any(folder == "_inductor" or folder.startswith("torchinductor_") for folder in folders)

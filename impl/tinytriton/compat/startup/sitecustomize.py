"""Python runs this as it starts, once `redirect.reach_children` has put its folder on the path."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGES = os.path.dirname(os.path.dirname(os.path.dirname(_HERE)))


def _run(name: str, paths: "list[str]") -> None:
    spec = importlib.machinery.PathFinder.find_spec(name, paths)
    if spec and spec.loader:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


if sys.version_info >= (3, 11):  # noqa: UP036 (a child may be any Python)
    _run("tinytriton", [_PACKAGES])
    sys.modules["tinytriton"].redirect_imports()

# This file hides any other of its name.
_run("sitecustomize", [path for path in sys.path if os.path.abspath(path) != _HERE])

"""The API is what docs/api.md says, and all that was released still works.

`released_api.jsonl` is what this file prints when it is run with that release on the path.
"""

import importlib
import inspect
import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from runtime_support import accumulate, fresh, python

import tinytriton

HERE = Path(__file__).parent


def parameters(thing):
    """As in a signature, without annotations. A keyword-only one ends with a comma."""
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return []
    spelled = (str(p.replace(annotation=p.empty)) + "," * (p.kind == p.KEYWORD_ONLY) for p in found)
    return [re.sub(" at 0x.*>", ">", text) for text in spelled]


def offered(module):
    names = {name: getattr(module, name) for name in getattr(module, "__all__", ())}
    for name, kind in [*names.items()]:
        for base in kind.__mro__ if inspect.isclass(kind) else ():
            if base.__module__.startswith(("tinytriton", "tile")):
                names |= {f"{name}.{k}": getattr(kind, k) for k in vars(base) if k[0] != "_"}
    return {name: parameters(thing) for name, thing in names.items()}


def released():
    return [json.loads(line) for line in (HERE / "released_api.jsonl").read_text().splitlines()]


def test_released_names_take_the_arguments_that_they_did():
    for package, modules in released():
        for module, names in modules.items():
            now = offered(importlib.import_module(package + module))
            for name, old in names.items():
                added = [each for each in now[name] if each not in old]
                assert all("=" in each or "*" in each for each in added), (module, name)
                kept = [each if each in old else each.partition("=")[0] for each in now[name]]
                positional = [each for each in old if not each.endswith(",") and "**" not in each]
                assert set(old) <= set(kept) and kept[: len(positional)] == positional, name


def test_released_paths_give_one_module_under_either_name(tmp_path):
    paths = [p + m for p, modules in released() for m in modules if p.startswith("tinytriton")]
    (tmp_path / "all.py").write_text("".join(f"import {p.removeprefix('tiny')}\n" for p in paths))
    assert tinytriton.load_module(tmp_path / "all.py").triton is tinytriton
    ours = {module for name, module in sys.modules.items() if name.startswith("tinytriton.")}
    assert len({module.__file__ for module in ours}) == len(ours)
    assert pickle.loads(b"ctinytriton.testing.report\nMark\n.") is tinytriton.testing.Mark
    code = "import triton; triton.tools.disasm.get_sass, triton.runtime.driver.active"
    python(tmp_path, "-m", "tinytriton", "run", "--", "-c", code)
    python(tmp_path, "-m", "tinytriton.testing.report")


def test_the_page_lists_every_name_with_its_signature():
    page = (HERE.parents[2] / "docs/api.md").read_text().partition("## Under Triton's")[0]
    listed = dict(re.findall(r"^\| `(\w+)(\(.*?\))?` \| [A-Z`]", page, re.MULTILINE))
    assert sorted(listed) == sorted(tinytriton.__all__)
    for name, text in listed.items():
        actual = ", ".join(each.rstrip(",") for each in parameters(getattr(tinytriton, name)))
        assert text.replace("*, ", "") in ("", re.sub("<.*>", "...", f"({actual})")), name


def test_only_a_static_assertion_is_a_compile_time_assertion_failure():
    x = np.zeros(4, np.float32)
    with pytest.raises(tinytriton.compiler.errors.CompileTimeAssertionFailure):
        accumulate[(1,)](x, x, 4, 128)
    with pytest.raises(tinytriton.KernelError, match="bounds") as caught:
        accumulate[(1,)](x, x, 16, 16)
    assert not isinstance(caught.value, tinytriton.CompileTimeAssertionFailure)


def test_timings_answer_to_the_released_names_of_passes():
    with tinytriton.configure(backend="simulator"):
        timings = fresh(accumulate).warmup(np.dtype("f4"), np.dtype("f4"), 4, 16).timings
    assert timings["roles"] == timings["warp-specialize"] and timings.get("turns") > 0
    assert "turns" in timings and "turns" not in list(timings)


if __name__ == "__main__":
    for top in ("tinytriton", "tilespec", "tilebench"):
        root = Path(importlib.import_module(top).__file__).parent
        for folder in sorted(each.parent for each in root.rglob("__init__.py")):
            package = ".".join(folder.relative_to(root.parent).parts)
            modules = ["", *sorted(f".{each.stem}" for each in folder.glob("[!_]*.py"))]
            names = {each: offered(importlib.import_module(package + each)) for each in modules}
            print(json.dumps([package, names], separators=(",", ":")))

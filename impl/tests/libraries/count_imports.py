"""Counts the modules of vLLM, triton_kernels and torchao that define a kernel and can be imported.

Run it where vLLM, torchao, upstream Triton and TinyTriton are installed. It needs a C compiler and
no GPU: each compiler gets a process of its own, with a mock H100. It exits with 1 if vLLM turns
Triton off, or if a module that imports on upstream does not import on TinyTriton.
"""

import importlib
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from mock_machine import pretend_h100

DEFINES_KERNEL = re.compile(rb"^\s*@(triton\.|gluon\.)?jit\b", re.MULTILINE)
BUNDLED = "vllm.third_party.triton_kernels"


def modules_with_kernels(package):
    (root,) = map(Path, importlib.util.find_spec(package).submodule_search_locations)
    for path in sorted(root.rglob("*.py")):
        if DEFINES_KERNEL.search(path.read_bytes()):
            parts = path.relative_to(root.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__").replace(BUNDLED, "triton_kernels")


def attempt(name, compiler):
    """None if it imports, and has its kernels from that compiler. Otherwise why not."""
    try:
        module = importlib.import_module(name)
    except BaseException as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__}: {str(error)[:200]} ({last.filename}:{last.lineno})"
    for value in list(vars(module).values()):
        home = type(value).__module__.partition(".")[0]
        if type(value).__name__ == "JITFunction" and home != compiler:
            return f"{value.__name__} is a kernel of {home}"
    return None


def survey(compiler):
    pretend_h100(compiler)
    from vllm.triton_utils import HAS_TRITON, triton
    from vllm.utils.import_utils import import_triton_kernels

    import_triton_kernels()
    names = [*modules_with_kernels("vllm"), *modules_with_kernels("torchao")]
    is_on = HAS_TRITON and triton.__name__ == compiler
    return {"on": is_on, "failures": {name: attempt(name, compiler) for name in names}}


def survey_elsewhere(compiler):
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        subprocess.run([sys.executable, __file__, compiler, result], check=True, stdout=sys.stderr)
        return json.loads(result.read_text())


def main():
    theirs, ours = map(survey_elsewhere, ("triton", "tinytriton"))
    print(f"vLLM keeps Triton on: upstream {theirs['on']}, TinyTriton {ours['on']}")
    lost = []
    for library in ("vllm", "triton_kernels", "torchao"):
        names = [name for name in theirs["failures"] if name.partition(".")[0] == library]
        there = [name for name in names if theirs["failures"][name] is None]
        here = [name for name in there if ours["failures"][name] is None]
        lost += sorted(set(there) - set(here))
        print(f"{library}: {len(names)} modules, {len(there)} import upstream, {len(here)} here")
    for name, failure in theirs["failures"].items():
        if failure:
            print(f"not even upstream: {name}: {failure}")
    for name in lost:
        print(f"NOT HERE: {name}: {ours['failures'][name]}")
    return int(bool(lost) or not ours["on"])


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    Path(sys.argv[2]).write_text(json.dumps(survey(sys.argv[1])))

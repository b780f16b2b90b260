"""Compiles kernels from text."""

import itertools
import linecache
import textwrap

import tinytriton
import tinytriton.language as tl
from tinytriton.frontend.build import build_kernel
from tinytriton.frontend.signature import ConstantArgument, RuntimeArgument
from tinytriton.ir.types import F32, I32, Pointer
from tinytriton.ir.verifier import verify
from tinytriton.options import Options

_numbers = itertools.count()


def define(source, **names):
    """The globals that running `source` leaves. Its file is gone once they are."""
    file, source = f"<kernel {next(_numbers)}>", textwrap.dedent(source)
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    namespace = {"triton": tinytriton, "tl": tl, "__name__": "kernels", **names}
    exec(compile(source, file, "exec"), namespace)
    return namespace


def kernel_of(body, parameters="x, n"):
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return define(f"@triton.jit\ndef kernel({parameters}):\n{body}\n")["kernel"]


def build(kernel, options=Options(), **given):  # noqa: B008
    """Verified tile IR. Names that start with x are arrays, and capitals are the constant 16."""

    def argument(name):
        if name.isupper():
            return ConstantArgument(16)
        return RuntimeArgument(Pointer(F32), 16) if name[0] == "x" else RuntimeArgument(I32)

    built = build_kernel(
        kernel, {name: argument(name) for name in kernel.arg_names} | given, options
    )
    verify(built, "tile")
    return built

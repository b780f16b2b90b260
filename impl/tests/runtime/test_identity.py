"""No launch runs code that was compiled for other Python, on any path or from the disk cache."""

import itertools
import linecache
import textwrap
import weakref

import numpy as np
import pytest
from runtime_support import fresh, python

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.frontend import build
from tinytriton.runtime import compiled, workers

torch = pytest.importorskip("torch")

PRELUDE = """
import collections, dataclasses, enum, functools, math, os, types, typing
import numpy as np, torch

def giving(n):
    N = tl.constexpr(n)
    @triton.jit
    def helper():
        return N
    return helper

def of_self(n):
    N = tl.constexpr(n)
    @triton.jit
    def helper(self):
        return N
    return helper

def kind(*bases, **members):
    return type("Kind", bases, members)

class Plain:
    def __init__(self, n=None):
        self.n = n

class Slotted:
    __slots__ = ("n",)
    def __init__(self, n):
        self.n = n

Frozen = dataclasses.make_dataclass("Frozen", ["n"], frozen=True)
Pair = collections.namedtuple("Pair", "n m")
module, inner, box, K = types.ModuleType("module"), types.ModuleType("inner"), Plain(), kind()
BOX, C, pure = tl.constexpr(box), None, triton.constexpr_function
"""

PLAIN_GLOBALS = "TRITON_ALLOW_NON_CONSTEXPR_GLOBALS"

# Each row has an expression for the kernel, a statement that makes it `n`, and what comes first.
# `C` is the kernel's constant argument.
CHANGES = {
    "global rebound": ("G", "G = tl.constexpr(n)"),
    "global changed in place": ("G", "G.value = n", "G = tl.constexpr(0)"),
    "list in a global": ("G[0][0]", "row[0] = n", "row = [0]; G = tl.constexpr((row,))"),
    "dict in a global": ("G['n']", "G.value['n'] = n", "G = tl.constexpr({})"),
    "method of a dict": ("G.get('n')", "G.value['n'] = n", "G = tl.constexpr({})"),
    "length of a set": ("len(G)", "s.clear(); s |= {*range(n)}", "s = set(); G = tl.constexpr(s)"),
    "object in a global": ("BOX.n", "box.n = n"),
    "plain global": ("G[0].n", "G[0] = Plain(n)", f"G = [0]; patch.setenv({PLAIN_GLOBALS!r}, '1')"),
    "helper rebound": ("f()", "f = giving(n)"),
    "helper's source": ("f()", "f._unsafe_update_src(f'def f(): return {n}')", "f = giving(0)"),
    "helper's closure": (
        "f()",
        "f.fn.__closure__[0].cell_contents = tl.constexpr(n)",
        "f = giving(0)",
    ),
    "helper's default": (
        "f()",
        "D.value = n",
        "D = tl.constexpr(0)\n@triton.jit\ndef f(d: tl.constexpr = D): return d",
    ),
    "object as a default": (
        "f()",
        "box.n = n",
        "@triton.jit\ndef f(d: tl.constexpr = box): return d.n",
    ),
    "builtin shadowed": (
        "len((1, 2))",
        "if n == 2: vars().pop('len', 0)\nelse: len = pure(lambda _: 3)",
    ),
    "module's number": ("module.n", "module.n = n"),
    "module's list": ("module.row[0]", "module.row[0] = n", "module.row = [0]"),
    "module's helper": ("module.f()", "module.f = giving(n)"),
    "module rebound": ("module.n", "module = types.ModuleType('module'); module.n = n"),
    "nested module": ("module.inner.f()", "inner.f = giving(n)", "module.inner = inner"),
    "module's __getattr__": ("module.n", "box.n = n", "module.__getattr__ = lambda _: box.n"),
    "getattr": ("getattr(module, C)()", "module.f = giving(n)", "C = 'f'"),
    "getattr's default": (
        "getattr(module, 'n', 2)",
        "vars(module).pop('n', 0)\nif n == 3: module.n = 3",
    ),
    "hasattr": ("2 + hasattr(BOX, 'm')", "vars(box).pop('m', 0)\nif n == 3: box.m = 0"),
    "class attribute": ("K.n", "K.n = n"),
    "inherited attribute": ("L.n", "K.n = n", "L = kind(K)"),
    "static method": ("K.f()", "K.f = staticmethod(giving(n))"),
    "class method": ("K.f()", "K.f = classmethod(of_self(n))"),
    "method": ("BOX.f()", "Plain.f = of_self(n)"),
    "inherited method": ("C.f()", "K.f = of_self(n)", "C = kind(K)()"),
    "instance's static method": ("BOX.f()", "Plain.f = staticmethod(giving(n))"),
    "instance's helper": ("BOX.f()", "box.f = giving(n)"),
    "property": ("BOX.p", "m = n", "Plain.p = property(lambda _: m)"),
    "dict of helpers": ("G['f']()", "G.value['f'] = giving(n)", "G = tl.constexpr({})"),
    "list of helpers": ("G[0]()", "G.value[0] = giving(n)", "G = tl.constexpr([0])"),
    "function of a global": ("f()", "m = n", "f = pure(lambda: m)"),
    "function of a function": ("f()", "m = n", "g = lambda: m; f = pure(lambda: g())"),
    "function of a module": ("f()", "module.n = n", "f = pure(lambda: module.n)"),
    "function with getattr": ("f()", "module.n = n", "f = pure(lambda: getattr(module, 'n'))"),
    "function of a class": ("f(K)", "K.n = n", "f = pure(lambda k: k.n)"),
    "function of a dict": ("f(key='n')", "d['n'] = n", "d = {}; f = pure(lambda key: d[key])"),
    "function of a constexpr": (
        "f()",
        "G.value = n",
        "G = tl.constexpr(0); f = pure(lambda: G + 0)",
    ),
    "function's default": ("f()", "row[0] = n", "row = [0]; f = pure(lambda r=row: r[0])"),
    "function's attribute": ("f()", "g.n = n", "g = lambda: 0; f = pure(lambda: g.n)"),
    "function with globals()": ("f()", "m = n", "f = pure(lambda: globals()['m'])"),
    "function of the environment": (
        "f()",
        "patch.setenv('SOME_SIZE', str(n))",
        "f = pure(lambda: int(os.environ['SOME_SIZE']))",
    ),
    "function that makes an object": ("f().n", "m = n", "f = pure(lambda: Plain(m))"),
    "function as a method": ("C.f()", "C = Plain(n)", "Plain.f = pure(lambda self: self.n)"),
    "function in a constexpr": ("f()", "m = n", "f = tl.constexpr(lambda: m)"),
    "builtin of the user's": (
        "f()",
        "m = n",
        "f = tl.core.builtin(lambda: tl.full((), m, tl.int32))",
    ),
    "wrapper of the language's": ("f()", "m = n", "f = functools.wraps(tl.abs)(lambda: m)"),
    "place in a tuple": ("2 + C.index(BOX)", "C = (box, Plain()) if n == 2 else (Plain(), box)"),
    "helper as a constant": ("C()", "C = giving(n)"),
    "global of such a helper": (
        "C()",
        "G.value = n",
        "G = tl.constexpr(0)\n@triton.jit\ndef C(): return G",
    ),
    "lambda as a constant": ("C()", "C = (lambda m: lambda: m)(n)"),
    "class as a constant": ("C.f()", "C = kind(f=staticmethod(giving(n)))"),
    "module as a constant": ("C.f()", "C = module; module.f = giving(n)"),
    "list as a constant": ("C[0]", "C[0] = n", "C = [0]"),
    "dict as a constant": ("C['f']()", "C = {'f': giving(n)}"),
    "new object": ("C.n", "C = Plain(n)"),
    "changed object": ("C.n", "C = box; box.n = n"),
    "nested objects": ("C[0].n.n", "C = (Plain(Slotted(n)),)"),
    "which object": ("2 + (C is BOX)", "C = box if n == 3 else Plain()"),
    "same object twice": ("C[1].n", "box.n = 2; C = box, (box if n == 2 else Plain(3))"),
    "object that is a global too": (
        "BOX.n * 0 + C.n",
        "box.n = 2; C = box if n == 2 else Plain(3)",
    ),
    "dataclass": ("C.n", "C = Frozen(n)"),
    "named tuple": ("C.n", "C = Pair(n, 0)"),
    "named tuple's class": ("C.k", "C = kind(Pair, k=n)(0, 0)"),
    "named tuple's method": ("C.f()", "C = kind(Pair, f=of_self(n))(0, 0)"),
    "named tuple's property": ("P(0, 0).p", "m = n", "P = kind(Pair, p=property(lambda _: m))"),
    "named tuple's operator": ("-P(0, 0)", "m = n", "P = kind(Pair, __neg__=lambda _: m)"),
    "enum": ("C.value", "C = enum.Enum('E', {'A': n}).A"),
    "enum of objects": ("C.value.n", "box.n = n", "C = enum.Enum('E', {'A': box}).A"),
    "enum's method": ("C.f()", "C = enum.Enum('E', 'A', type=kind(f=of_self(n))).A"),
    "subclass of int": ("C + 0", "C = Size(n)", "Size = kind(int, __repr__=lambda _: 'size')"),
    "NumPy scalar": ("C", "C = np.int8(n)"),
    "NumPy array": ("int(C[1000])", "C = np.zeros(2000); C[1000] = n"),
    "tensor": ("3 if C > 2 else 2", "C = torch.tensor([1, n]).max()"),
    "changed tensor": ("int(C)", "C.fill_(n)", "C = torch.tensor(0)"),
    "PyTorch's dtype": ("C.itemsize // 2 + 1", "C = torch.half if n == 2 else torch.float"),
    "object in an f-string": ("len(f'{C!r}')", "m = n", "C = kind(__repr__=lambda _: 'x' * m)()"),
    "sign of zero": ("2.5 + math.copysign(0.5, C)", "C = -0.0 if n == 2 else 0.0"),
    "sign of a global zero": ("2.5 + math.copysign(0.5, BOX.n)", "box.n = -0.0 if n == 2 else 0.0"),
    "sign of NaN": ("2.5 + math.copysign(0.5, C)", "C = -math.nan if n == 2 else math.nan"),
    "1 and True": ("2 + isinstance(C.n, bool)", "C = Frozen(1 if n == 2 else True)"),
    "aggregate": (
        "A().n",
        "m = n",
        "A = tl.core._aggregate(kind(__init__=lambda self: setattr(self, 'n', m)))",
    ),
    "aggregate as a constant": ("C.n", "C.n = n", "C = tl.core._aggregate(kind())()"),
}

# These cannot be checked without tracing, so each launch takes the general path.
TRACED = {
    "object given to the language": (
        "tl.sum(tl.full((1,), 1, tl.int32), 0, keep_dims=C).shape == () and 2 or 3",
        "C = np.array(n == 3)",
    ),
    "builtin that reads an object": (
        "f()",
        "box.n = n",
        "f = tl.core.builtin(lambda: tl.full((), box.n, tl.int32))",
    ),
}
_files = itertools.count()


def define(expression, setup="", **names):
    source = f"{PRELUDE}\n{setup}\n" + textwrap.dedent(f"""
        @triton.jit
        def kernel(out, C: tl.constexpr):
            tl.store(out, {expression})
    """)
    file, names = f"<identity {next(_files)}>", {"triton": triton, "tl": tl, **names}
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    exec(compile(source, file, "exec"), names := names | {"__name__": "user"})
    return names


@pytest.fixture
def traces(monkeypatch):
    calls, real = [], build.build_kernel
    monkeypatch.setattr(build, "build_kernel", lambda *a: calls.append(1) or real(*a))
    return calls


@pytest.mark.parametrize("path", ["general", "binder", "repeater"])
@pytest.mark.parametrize("name", CHANGES | TRACED)
def test_a_launch_sees_a_change(name, path, gpu, cold, traces, monkeypatch):
    expression, change, *setup = (CHANGES | TRACED)[name]
    names = define(expression, *setup, patch=monkeypatch)
    kernel, out = names["kernel"], np.zeros(1, "f") if path == "general" else gpu.tensor([0])
    monkeypatch.setattr("tinytriton.codegen.toolchain.find_ptxas", lambda: None)  # for speed
    for names["n"] in (2, 3, 2):
        exec(change, names)
        for again in range(3):
            out[0], before = 0, (len(cold), len(traces))
            if path == "binder":
                kernel.shortcuts.repeater = None
            kernel[(1,)](out, names["C"])
            assert out[0] == names["n"]
            if again and name in CHANGES:
                assert (len(cold), len(traces)) == (before[0] + (path == "general"), before[1])
        assert path != "repeater" or name in TRACED or kernel.shortcuts.repeater
    assert len({each.hash for each in kernel.variants}) == 2


def test_equal_objects_stay_on_the_warm_path_and_are_not_kept(gpu, cold):
    names, out = define("C.n"), gpu.tensor([0])
    for n in [2, 3] * 4:
        constant = names["Plain"](n)
        names["kernel"][(1,)](out, constant)
        assert out.item() == n
    reference = weakref.ref(constant)
    del constant
    assert (len(cold), reference()) == (2, None)


def test_a_new_trace_of_known_code_compiles_and_loads_nothing(gpu):
    names, out = define("C()"), gpu.tensor([0])
    kernels = {names["kernel"][(1,)](out, names["giving"](2)) for _ in range(3)}
    assert (len(kernels), gpu.calls.count("cuModuleLoadData")) == (1, 1)


def test_a_pure_function_is_not_called_again(gpu, capsys):
    setup = "@pure\ndef f(n):\n    print('called')\n    return math.isqrt(sum(i for i in range(n)))"
    kernel, out = define("f(C)", setup)["kernel"], gpu.tensor([0])
    for _ in range(3):
        kernel[(1,)](out, 9)
    assert (out.item(), capsys.readouterr().out) == (6, "called\n")


def test_a_read_that_now_fails_is_the_kernels_error(gpu):
    names, out = define("BOX.n", "box.n = 2"), gpu.tensor([0])
    for _ in range(3):
        names["kernel"][(1,)](out, None)
    del names["box"].n
    with pytest.raises(triton.KernelError, match="no attribute n"):
        names["kernel"][(1,)](out, None)


def test_the_language_may_be_patched(gpu, monkeypatch):
    names, out = define("tl.abs(tl.load(out))"), gpu.tensor([-2])
    for _ in range(3):
        names["kernel"][(1,)](out, None)
    monkeypatch.setattr(tl, "abs", names["of_self"](5))
    names["kernel"][(1,)](out, None)
    assert out.item() == 5


def test_constants_inside_runtime_tuples_are_checked(gpu):
    @triton.jit
    def kernel(both):
        tl.store(both.n, both.m.n + both.k)

    names, out = define("0"), gpu.tensor([0])
    classes = {k: names["kind"](names["Pair"], k=k) for k in (10, 20)}
    for k, n in 2 * [(10, 1), (10, 2), (20, 2)]:
        kernel[(1,)](classes[k](out, tl.constexpr(names["Plain"](n))))
        assert out.item() == k + n


def test_the_source_key_follows_a_rebound_helper():
    names, keys = define("f()"), []
    for n in (2, 3, 2):
        names["f"] = names["giving"](n)
        keys.append(names["kernel"].cache_key)
    assert keys[0] == keys[2] != keys[1]


def test_the_hash_tells_nans_apart():
    kernel, out = define("C")["kernel"], np.zeros(1, "f")
    assert len({kernel[(1,)](out, value).hash for value in (np.nan, -np.nan)}) == 2


@pytest.mark.parametrize("name", CHANGES | TRACED)
def test_the_disk_cache_sees_a_change(name, monkeypatch):
    expression, change, *setup = (CHANGES | TRACED)[name]
    names, keys = define(expression, *setup, patch=monkeypatch), []
    for names["n"] in (2, 3, 2):
        exec(change, names)
        kernel = fresh(names["kernel"]).warmup(np.zeros(1, "f"), names["C"])
        keys.append(compiled.binary_key(kernel.hash))
    assert keys[0] == keys[2] != keys[1]


MAIN = """
    import tinytriton as triton, tinytriton.language as tl, helpers

    @triton.jit
    def kernel(x, HOW: tl.constexpr):
        owner: tl.constexpr = helpers if HOW == "module" else helpers.Ops
        tl.store(x, getattr(owner, "scale")(tl.load(x)))

    with triton.configure(backend="cuda"):
        for how in ("module", "class"):
            made = kernel.warmup(tl.float32, how)
            print("0f40E00000" in made.asm["ptx"], bool(made.timings))  # 7.0
"""
HELPERS = """
    import tinytriton as triton

    @triton.jit
    def scale(x):
        return x * {0}

    class Ops:
        @staticmethod
        @triton.jit
        def scale(x):
            return x * {0}
"""


def test_another_process_loads_the_same_code_and_compiles_an_edited_helper(tmp_path):
    for factor, expected in [(6.0, "False True"), (7.0, "True True"), (6.0, "False False")]:
        files = {"main.py": MAIN, "helpers.py": HELPERS.format(factor)}
        assert python(tmp_path, "-B", "main.py", files=files).splitlines() == [expected] * 2


def test_a_worker_with_another_toolchain_compiles_nothing(monkeypatch):
    kernel = define("2")["kernel"].warmup(np.zeros(1), None)
    monkeypatch.setattr(compiled, "_toolchain", lambda: ["another"])
    assert workers.compile_elsewhere(kernel.tile_ir, kernel.options) is None


def tune(names, configs, key=()):
    return triton.autotune(configs, key)(fresh(names["kernel"]))


def test_a_stored_choice_belongs_to_the_code_that_was_timed(gpu):
    names, out = define("getattr(module, 'f')() + C"), gpu.tensor([0])
    for n, is_timed in [(10, True), (10, False), (20, True)]:
        names["module"].f = names["giving"](n)
        kernel = tune(names, [triton.Config({"C": c}) for c in (1, 2)])
        kernel[(1,)](out)
        assert (out.item(), bool(kernel.configs_timings)) == (n + 1, is_timed)


def test_a_stored_choice_is_told_from_configs_that_read_alike(gpu):
    names, out = define("int(C)"), gpu.tensor([0])
    gpu.cost = lambda kernel: 10 - int(kernel.arguments["C"].value)
    for _ in range(2):
        tune(names, [triton.Config({"C": torch.tensor(c)}) for c in (1, 2)])[(1,)](out)
        assert out.item() == 2


def test_a_tensor_that_is_a_constant_keys_a_choice_by_its_value(gpu):
    configs = [triton.Config({}, num_warps=warps) for warps in (1, 2)]
    kernel = tune(define("int(C)"), configs, ["C"])
    for n in (1, 2, 1):
        kernel[(1,)](gpu.tensor([0]), torch.tensor(n))
    assert len(kernel.cache) == 2


def test_a_choice_that_no_longer_compiles_is_made_again(gpu):
    setup = "@triton.jit\ndef f(C: tl.constexpr):\n    tl.static_assert(C >= BOX.n)\n    return C"
    names, out = define("f(C)", setup), gpu.tensor([0])
    kernel = tune(names, [triton.Config({"C": c}) for c in (1, 2)])
    for names["box"].n in (1, 2):
        kernel[(1,)](out)
        assert out.item() == names["box"].n

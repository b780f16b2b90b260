"""The instructions that thread IR becomes, and that ptxas accepts them."""

import re

import pytest

from tinytriton.codegen.assemble import assemble
from tinytriton.codegen.emit import TRIPLE, emit_llvm, entry_name
from tinytriton.codegen.emitter import TRANSLATIONS
from tinytriton.codegen.ptx import _libdevice, compile_to_ptx
from tinytriton.codegen.toolchain import find_libdevice, find_ptxas
from tinytriton.errors import KernelError
from tinytriton.ir.parser import parse_kernel
from tinytriton.ir.thread_ops import THREAD_OPS
from tinytriton.ir.tile_ops import MATH_FUNCTIONS
from tinytriton.ir.types import SCALARS
from tinytriton.options import DEFAULT_TARGETS, Options

needs_ptxas = pytest.mark.skipif(not find_ptxas(), reason="ptxas is not installed")
needs_libdevice = pytest.mark.skipif(not find_libdevice(), reason="libdevice is not installed")
both_targets = pytest.mark.parametrize("arch", ["sm_90a", "sm_80"])


def kernel_of(body, element="f32", threads=128, file="<ir>"):
    text = f"""kernel k(%p: *T divisor 16, %n: i32) {{threads={threads}, shared_bytes=65536}} {{
      %true = const {{value=True}} : i1
      %zero = const {{value=0}} : i32
      %one = const {{value=1}} : i32
      %other = const {{value=0}} : T
      %thread = thread_id : i32
      %shared = shared_buffer {{bytes=65536, align=1024, offset=0}} : i32
      {body}
      yield
    }}"""
    return parse_kernel(re.sub(r"\bT\b", element, text), file)


def ptx_of(kernel, arch="sm_90a"):
    options = Options(DEFAULT_TARGETS[arch])
    ptx = compile_to_ptx(emit_llvm(kernel, options), options)
    if find_ptxas():
        log = assemble(ptx, options.target).log
        assert not re.search("warning|Performance Loss", log), log
    return ptx


def load(name, type, count=4, vector=1):
    return f"""%{name}.p = bitcast %p : *{type}
      %{name}.0 = const {{value=0}} : {type}
      %{name} = load %{name}.p, %true, %{name}.0 {{vector={vector}}} : {type}[{count}]
    """


def store(name, type, vector=1):
    return f"""%{name}.q = bitcast %p : *{type}
      store %{name}.q, %{name}, %true {{vector={vector}}}
    """


def test_every_op_has_a_translation():
    assert set(TRANSLATIONS) == set(THREAD_OPS) - {"yield"}


@pytest.mark.parametrize("arch", ["sm_90a", "sm_89", "sm_80"])
def test_every_cast_assembles(arch):
    numbers, body = [name for name in SCALARS if name != "i1"], ""
    for a in numbers:
        body += load(a, a, 3)
        for b in numbers:
            body += f"%{a}_{b} = cast %{a} : {b}[3]\n" + store(f"{a}_{b}", b)
        body += f"%{a}_b = cast %{a} : i1[3]\n %b_{a} = cast %{a}_b : {a}[3]\n" + store(f"b_{a}", a)
    for a, b in [("f64", "f32"), ("f64", "f16"), ("f32", "bf16"), ("f16", "f8e5")]:
        body += f"%z{a}{b} = cast %{a} {{rounding='rtz'}} : {b}[3]\n" + store(f"z{a}{b}", b)
    assert ("e4m3x2" in ptx_of(kernel_of(body), arch)) == (arch != "sm_80")


@needs_libdevice
@both_targets
@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64", "i8", "u16", "i64"])
def test_arithmetic_assembles_and_is_not_fused(type, arch):
    ops = ["mul %a, %b", "add %r0, %a", "sub %a, %b", "min %a, %b", "neg %a", "abs %a"]
    ops += ["max %a, %b {nan=True}", "div %a, %b", "rem %a, %b", "select %less, %a, %b"]
    body = load("a", type) + load("b", type) + "%less = lt %a, %b : i1[4]\n"
    for i, op in enumerate(ops):
        body += f"%r{i} = {op} : {type}[4]\n" + store(f"r{i}", type)
    ptx = ptx_of(kernel_of(body), arch)
    assert not re.search(r"\b(mul|add|sub)\.b?f(16|32|64)", ptx)  # ptxas fuses those without .rn


@needs_libdevice
@pytest.mark.parametrize("type", ["f32", "f64"])
def test_math_is_inlined(type):
    body = load("a", type, 1)
    for name in MATH_FUNCTIONS:
        body += f"%{name} = math %a {{function='{name}'}} : {type}[1]\n" + store(name, type)
    assert "__nv_" not in re.sub(r"//.*|\$L__.*", "", ptx_of(kernel_of(body)))


@needs_libdevice
def test_kernels_keep_their_launch_bounds_after_libdevice_is_optimised():
    """LLVM 20 lost those of a kernel at a freed routine's address. Of many kernels, some are."""
    numbers = range(200)
    lines = [f'target triple = "{TRIPLE}"']
    for n in numbers:
        lines.append(f"define ptx_kernel void @k{n}() {{ ret void }}")
        lines.append(f'!{n} = !{{ptr @k{n}, !"maxntidx", i32 128}}')
    lines.append("!nvvm.annotations = !{" + ", ".join(f"!{n}" for n in numbers) + "}")
    routines = frozenset(f"__nv_{name}f" for name in ("exp", "log", "sqrt", "erf", "tanh"))
    for _ in range(20):
        _libdevice.__wrapped__(routines, "sm_90a", None)
        ptx = compile_to_ptx("\n".join(lines), Options(DEFAULT_TARGETS["sm_90a"]))
        assert ptx.count(".maxntid 128") == len(numbers)


def test_halves_stay_packed_through_a_loop_and_share_one_address():
    ptx = ptx_of(
        kernel_of(
            """%eight = const {value=8} : i32
            %first = mul %thread, %eight : i32
            %steps = const {value=(0, 1024)} : i32[2]
            %offsets = xor %first, %steps : i32[2]
            %at = addptr %p, %offsets : *T[2]
            %end, %sum = for %zero, %n, %one, %at, %other : *T[2], T[16]
                (%i: i32, %q: *T[2], %acc: T[16]) {
              %x = load %q, %true, %other {vector=8} : T[16]
              %more = add %acc, %x : T[16]
              %next = addptr %q, %n : *T[2]
              yield %next, %more
            }
            store %at, %sum, %true {vector=8}""",
            "f16",
        )
    )
    assert ptx.count("add.rn.f16x2") == 8
    assert not re.search(r"prmt|\.b16|cvt\.u(16|32)", ptx)
    (base,) = set(re.findall(r"ld.global.v4.b32 .*\[(%rd\d+)", ptx))
    assert f"[{base}+2048]" in ptx


@pytest.mark.parametrize("type", ["i8", "bf16", "f32"])
def test_a_guarded_access_has_one_branch_to_single_elements(type):
    body = """%four = const {value=4} : i32
      %first = mul %thread, %four : i32
      %steps = const {value=(0, 1, 2, 3)} : i32[4]
      %offsets = add %first, %steps : i32[4]
      %mask = lt %offsets, %n : i1[4]
      %at = addptr %p, %first : *T
      %x = load %at, %mask, %other {vector=4, guarded=True} : T[4]
      store %at, %x, %mask {vector=4, guarded=True}"""
    ptx = ptx_of(kernel_of(body, type))
    assert [ptx.count(word) for word in ("ld.global", "st.global")] == [5, 5]
    assert len(re.findall(r"@!?%p\d+ bra", ptx)) == 2


@both_targets
@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64", "i32", "u64"])
def test_atomics_assemble(type, arch):
    names = ["add"] if "16" in type else ["add", "xchg"]
    names += [] if "f" in type else ["min", "max", "and", "or", "xor"]
    body = load("x", type, 2)
    for name in names:
        body += (
            f"%{name} = atomic %p, %x, %true {{op='{name}', sem='acq_rel', scope='gpu'}} : T[2]\n"
        )
        body += store(name, type)
    body += "%cas = atomic_cas %p, %other, %other, %true {sem='acquire', scope='sys'} : T\n"
    if arch == "sm_90a" and type in ("f16", "bf16", "f32"):
        for n in (2, 4):
            attrs = f"{{op='add', sem='relaxed', scope='gpu', vector={n}}}"
            body += f"%v{n} = atomic %p, %other, %true {attrs} : T[{n}]\n"
    assert "atom.acquire.sys.global.cas" in ptx_of(kernel_of(body, type), arch)


@pytest.mark.parametrize(
    ("factors", "total"), [("f16", "f32"), ("tf32", "f32"), ("e4m3", "f32"), ("s8", "i32")]
)
@pytest.mark.parametrize("left", ["%descriptors", "%words"])
def test_wgmma_stays_asynchronous_around_a_loop_in_a_role(factors, total, left):
    attrs = f"n=64, a_type='{factors}', b_type='{factors}', trans_a=False, trans_b=False"
    body = f"""mbarrier_init %shared, %true {{count=1}}
      fence {{kind='proxy'}}
      barrier
      roles {{warps=(8, 1), registers=(232, 40)}} {{
        {load("words", "i32", 8)}
        %descriptors = cast %n : i64
        %both = pick %descriptors {{indices=(0, 0)}} : i64[2]
        %sum = for %zero, %n, %one, %other : T[32] (%i: i32, %acc: T[32]) {{
          mbarrier_wait %shared, %zero
          %next = wgmma {left.replace("descriptors", "both")}, %both, %acc, %true
              {{{attrs}, steps=((0, 0, 0), (1, 1, 0))}} : T[32]
          wgmma_wait {{pending=1}}
          yield %next
        }}
        %done = wgmma_wait %sum {{pending=0}} : T[32]
        barrier
        store %p, %done, %true {{vector=4}}
        yield
      }} {{
        mbarrier_arrive %shared, %true {{expect_bytes=64}}
        yield
      }}"""
    ptx = ptx_of(kernel_of(body, total, threads=384))
    assert ".maxnreg 168" in ptx
    assert re.findall(r"setmaxnreg\.(\w+).* (\d+)", ptx) in (
        [("inc", "232"), ("dec", "40")],
        [("dec", "40"), ("inc", "232")],
    )


@pytest.mark.parametrize("type", ["i8", "i32", "u64"])
@pytest.mark.parametrize("name", ["div", "rem"])
def test_dividing_does_not_make_a_mask_assume_a_nonzero_divisor(name, type):
    body = load("a", type, 1) + load("b", type, 1)
    body += f"""%q = {name} %a, %b : T[1]
      %mask = ne %b, %other : i1[1]
      store %p, %q, %mask {{vector=1}}"""
    assert re.search(r"@%p\d+ st.global", ptx_of(kernel_of(body, type)))


@pytest.mark.parametrize(("real", "bits"), [("f32", 32), ("f64", 64)])
def test_logic_on_a_sign_bit_keeps_the_bits_of_a_nan(real, bits):
    body = load("x", real, 1) + f"%bits = bitcast %x : i{bits}[1]\n"
    for name, mask in [("xor", -(2 ** (bits - 1))), ("and", 2 ** (bits - 1) - 1)]:
        body += f"""%{name}.m = const {{value={mask}}} : i{bits}
          %{name}.b = {name} %bits, %{name}.m : i{bits}[1]
          %{name} = bitcast %{name}.b : T[1]
          {store(name, real)}"""
    ptx = ptx_of(kernel_of(body, real))
    assert f"xor.b{bits}" in ptx and not re.search(r"(neg|abs)\.f", ptx)


def test_messages_and_file_names_stay_text():
    body = r"""%ok = lt %thread, %n : i1
      assert %ok {message='too "big" \\ é\n'}
      print %ok, %thread, %other, %zero, %zero, %zero {prefix='100%s', hex=False, shape=(2, 64)}"""
    kernel = kernel_of(body, "bf16", file='C:\\my "kernels"\\é.py')
    assert "100%%s" in emit_llvm(kernel, Options())
    assert re.search(r"\.loc\s+1 9 ", ptx_of(kernel))


@pytest.mark.parametrize("name", ["größe", "_", "vprintf", "<lambda>", "__nv_logf", "add"])
def test_any_python_name_gives_an_entry(name):
    kernel = kernel_of("")
    kernel.name = name
    assert f".entry {entry_name(kernel)}(" in ptx_of(kernel)


def with_asm(text, constraints, pack=1):
    attrs = f"{{text={text!r}, constraints={constraints!r}, pure=True, pack={pack}}}"
    return kernel_of(load("x", "u8", 8) + f"%y = asm %x {attrs} : u8[8]\n" + store("y", "u8"))


def test_inline_assembly_takes_packed_registers():
    assert ptx_of(with_asm("brev.b32 $0, $1;", "=r,r", pack=4)).count("brev") == 2


@pytest.mark.parametrize(
    ("text", "constraints", "message"),
    [
        ("mov.b32 $0, $2;", "=r,r", r"refers to \$2"),
        ("mov.b32 $0, $;", "=r,r", r"refers to \$,"),
        ("mov.b32 $0, $1;", "=r", "1 result and 1 operand registers"),
        ("mov.b32 $0, $1;", "=r,z", "constraint 'z'"),
        pytest.param("frob.b32 $0, $1;", "=r,r", "<ir>:11.*frob", marks=needs_ptxas),
    ],
)
def test_bad_inline_assembly_is_the_users_error(text, constraints, message):
    with pytest.raises(KernelError, match=message):
        ptx_of(with_asm(text, constraints))


def test_an_accumulator_never_shares_a_register_with_a_factor():
    body = """%at = addptr %p, %thread : *T
      %x = load %at, %true, %other {vector=1} : T
      %word = bitcast %x : i32
      %a = pick %word {indices=(0, 0, 0, 0)} : i32[4]
      %b = pick %word {indices=(0, 0)} : i32[2]
      %acc = pick %x {indices=(0, 0, 0, 0)} : T[4]
      %sum = mma %a, %b, %acc {a_type='tf32', b_type='tf32', steps=((0, 0, 0), (0, 0, 0))} : T[4]
      store %p, %sum, %true {vector=4}"""
    options = Options()
    ptx = compile_to_ptx(emit_llvm(kernel_of(body), options), options)
    first = next(line for line in ptx.splitlines() if "mma.sync" in line)
    sums, left, right, _ = (set(group.split(", ")) for group in re.findall(r"{(.*?)}", first))
    assert sums.isdisjoint(left | right)

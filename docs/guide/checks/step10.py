from mini.ir import I32, Op, Type, walk
from mini.step10_simplifying import cse, dce, simplify
from mini.values import Array

from .tools import need, same, snippet

F32 = Type("f32")


def _simplified(name, type, *args):
    """The argument "x" is unknown, and the others are constants."""
    ops = [Op("param" if arg == "x" else "const", [], type, arg) for arg in args]
    result = simplify(Op(name, ops, type))
    return result.attr if isinstance(result, Op) else result


def check_constants_fold():
    same("6 * 7", _simplified("mul", I32, 6, 7), 42, "Return the number itself, not a list.")
    same("0 - 3", _simplified("sub", I32, 0, 3), -3, "A constant may be 0, which is falsy.")
    same("-7 // 2", _simplified("idiv", I32, -7, 2), -3, "Use `compute`: it rounds as a GPU does.")


def check_identities():
    for name, type, constant, expected in [
        *[("mul", I32, 1, "x"), ("mul", F32, 1.0, "x"), ("add", I32, 0, "x")],
        *[("mul", I32, 0, 0), ("mul", I32, 2, None), ("add", I32, 1, None)],
    ]:
        for args in [("x", constant), (constant, "x")]:
            got, hint = _simplified(name, type, *args), "The constant may be on either side."
            same(f"{name}{args} on {type}", got, expected, hint)
    same("0 - x", _simplified("sub", I32, 0, "x"), None)


def check_floats_keep_their_special_values():
    same("x * 0.0", _simplified("mul", F32, "x", 0.0), None, "Infinity times 0.0 is NaN, not 0.0.")
    same("x + 0.0", _simplified("add", F32, "x", 0.0), None, "-0.0 + 0.0 is 0.0, which is not x.")


def _count(run, name, body):
    kernel = snippet(body, x=Array("i32", [0]), a=1, b=2, f=0.5)
    return sum(op.name == name for op in walk(run(kernel.body)))


def check_repeats_are_found():
    same("adds in `(a + b) * (a + b)`", _count(cse, "add", "y = (a + b) * (a + b)"), 1)
    hint = "Look each argument up in `same` first: it may be a repeat itself."
    same(
        "muls in `(a + b) * a - (a + b) * a`", _count(cse, "mul", "y = (a+b)*a - (a+b)*a"), 1, hint
    )


def check_lookalikes_are_kept_apart():
    for name, body, hint in [
        ("sub", "y = (a - b) * (b - a)", "The order of the arguments matters."),
        ("program_id", "y = tl.program_id(0) + tl.program_id(1)", "The attr is part of the key."),
        ("arange", "y = tl.arange(0, 4); z = tl.arange(0, 8)", "The type is part of the key."),
        ("const", "y = f * 0.0 + f * -0.0", "0.0 == -0.0 in Python: use `repr(op.attr)`."),
        ("load", "y = tl.load(x); tl.store(x, a); z = tl.load(x)", "Only what is in PURE repeats."),
    ]:
        same(f"`{name}`s left of `{body}`", _count(cse, name, body), 2, hint)


def check_repeats_and_loops():
    body = "y = a * b\nfor i in range(a):\n    z = a * b"
    same("muls, before and in a loop", _count(cse, "mul", body), 1, "Look inside loops too.")
    body = "for i in range(a):\n    z = a * b\ny = a * b"
    hint = "The loop may not run, so give its body a copy of `seen`."
    same("muls, in and after a loop", _count(cse, "mul", body), 2, hint)


def check_only_dead_code_goes():
    body = "y = a * b * b * b\nz = tl.load(x) - a - b\ntl.store(x, y)"
    same("muls that feed the store", _count(dce, "mul", body), 3, "Follow arguments all the way.")
    same("subs that feed nothing", _count(dce, "sub", body), 0, "Start from EFFECTS alone.")
    body = "for i in range(a):\n    tl.store(x, i)"
    need(_count(dce, "store", body), "A store in a loop was lost: `walk` goes inside loops.")
    body = "s = a\nt = a\nfor i in range(a):\n    s += i\n    t *= i\ntl.store(x, s)"
    same("carries, when one of two is stored", _count(dce, "carry", body), 1)
    same("adds that feed that carry", _count(dce, "add", body), 1)

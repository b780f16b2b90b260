from mini.ir import walk
from mini.step02_interpreter import interpret
from mini.step08_loops import hoist
from mini.values import Array

from .tools import hinting, need, refused, same, snippet


def _kernel(body, n=3):
    arguments = {"x": Array("i32", [5, 6, 7, 8]), "out": Array("i32", [0]), "n": n}
    return snippet(body, **arguments), arguments


def _result(body, n):
    kernel, arguments = _kernel(body, n)
    (loop, *_) = [op for op in kernel.body if op.name == "for"]
    for carry in loop.carried:
        same("the number of a carry's arguments", len(carry.args), 2, "They are [initial, next].")
        need(carry not in kernel.body + loop.body, "A carry goes in `loop.carried` only.")
    hint = "After the loop, a carried name must stand for its carry, not for an Op in the body."
    need(kernel.body[-1].args[1] not in loop.body, hint)
    with hinting({"KeyError": "A value is used where it has not been computed. " + hint}):
        interpret(kernel, (1,), arguments)
    return arguments["out"].values[0]


def check_a_running_total():
    body = "s = 10\nfor i in range(n):\n    s += tl.load(x + i)\ntl.store(out, s)"
    for n, expected in [(3, 28), (1, 15), (0, 10)]:
        hint = "In the body, the name must stand for the carry, not for its initial value."
        same(f"10 + x[0] + ... for n = {n}", _result(body, n), expected, hint)


def check_several_carried_values_and_nested_loops():
    body = "a = 0\nb = 1\nfor i in range(n):\n    t = a + b\n    a = b\n    b = t\ntl.store(out, a)"
    same("the 7th Fibonacci number", _result(body, 7), 13)
    loop = next(op for op in _kernel(body)[0].body if op.name == "for")
    same("carried values", len(loop.carried), 2, "`t` had no value before the loop.")
    body = "s = 0\nfor i in range(1, n, 2):\n  for j in range(i):\n    s += j\ntl.store(out, s)"
    same("a sum in two loops", _result(body, 6), 13)
    body = "s = n\nfor i in range(n):\n    s = 4\ntl.store(out, s)"
    with hinting({"AttributeError": "The next value may be a Python number: use `as_op`."}):
        same("a constant assigned in a loop", _result(body, 2), 4)


def check_what_a_loop_may_not_do():
    body = "s = 0\nfor i in range(n):\n    s += tl.arange(0, 4)"
    refused(lambda: _kernel(body), "A carried value whose type changes must raise KernelError.")
    for name in ("t", "i"):
        body = f"for i in range(n):\n    t = i + 1\ntl.store(out, {name})"
        message = f"`{name}` must be gone from `front.names` after the loop, which may not run."
        refused(lambda body=body: _kernel(body), message)


def _left_inside(line):
    kernel, _ = _kernel(f"s = 0\nfor i in range(n):\n    {line}\ntl.store(out, s)")
    before = set(walk(kernel.body))
    ops = hoist(kernel.body)
    need(isinstance(ops, list), "Return the new list of instructions.")
    need(len(list(walk(ops))) == len(before), "Each instruction must appear exactly once.")
    _require_defined(ops, set())
    return [op.name for op in walk(next(op for op in ops if op.name == "for").body)]


def _require_defined(ops, known):
    for op in ops:
        missing = [arg for arg in op.args if arg not in known]
        hint = "What uses the counter, a carry, or anything that stays must stay too."
        need(not missing, f"{op} now runs where {missing} has no value.\n{hint}")
        known |= {op, *op.carried}
        _require_defined(op.body, set(known))


def check_invariant_work_moves_out():
    hint = "An instruction whose arguments have all moved out can follow them."
    same("what stays of `s += n * n + 1`", _left_inside("s += n * n + 1"), ["add"], hint)
    same("what stays of `s += i * n + 1`", _left_inside("s += i * n + 1"), ["mul", "add", "add"])


def check_memory_accesses_stay():
    hint = "Move only what is in PURE: a loop may run no times, and then must touch no memory."
    same("what stays of `s += tl.load(x)`", _left_inside("s += tl.load(x)"), ["load", "add"], hint)
    same("what stays of `tl.store(out, n)`", _left_inside("tl.store(out, n)"), ["store"], hint)


def check_hoisting_from_nested_loops():
    got = _left_inside("for j in range(n):\n        s += n * n - i * i\n    t = s // 2")
    hint = "Hoist from the inner loop first. What came out may then leave the outer loop too."
    same("what stays in the outer loop", got, ["mul", "sub", "for", "carry", "add", "idiv"], hint)
    got = _left_inside("t = 0\n    for j in range(n):\n        t += j\n    s += t * 2")
    same("what stays", got, ["for", "carry", "add", "mul", "add"], "An inner loop's carries vary.")

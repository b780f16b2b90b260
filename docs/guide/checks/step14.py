import math
import random
from importlib.util import find_spec
from pathlib import Path

from mini.compiler import thread_ir, tile_ir
from mini.ir import walk
from mini.step02_interpreter import interpret
from mini.step14_attention import absorb
from mini.values import Array, rounded

from .tools import close, hinting, need, same

SOURCE = Path(find_spec("mini.step14_attention").origin).read_text("utf-8")


def _compiled(arguments):
    if 'NotImplementedError("exercise: attention' in SOURCE:
        raise NotImplementedError("exercise: attention")
    hint = "Use `[:, None]` on a tile with one number for each row, and `[None, :]` for columns."
    with hinting({"do not fit": hint, "needs f16": "Cast the weights with `.to(tl.float16)`."}):
        return tile_ir(SOURCE, "attention", arguments)


def _attend(m, n, hint, d=16, shift=0.0):
    """`shift` is added to every score, which must change nothing."""
    generator = random.Random(n)
    q, k, v = (
        [rounded("f16", [generator.gauss(0, 1) for _ in range(d)]) for _ in range(count)]
        for count in (m, n, n)
    )
    if shift:
        q, k = [[shift, *row[1:]] for row in q], [[d**0.5, *row[1:]] for row in k]
    expected = []
    for query in q:
        scores = [sum(x * y for x, y in zip(query, key, strict=True)) / d**0.5 for key in k]
        weights = [math.exp(score - max(scores)) for score in scores]
        for column in zip(*v, strict=True):
            expected.append(sum(w * x for w, x in zip(weights, column, strict=True)) / sum(weights))
    tables = {"q": q, "k": k, "v": v}
    arguments = {name: Array("f16", [x for row in t for x in row]) for name, t in tables.items()}
    arguments |= {"out": Array("f32", [math.nan] * m * d), "m": m, "n": n}
    # In a square tile, a row's numbers would also fit the columns, and the mistake go unnamed.
    arguments |= {"D": d, "ROWS": 32, "STEP": 16}
    with hinting({"out of bounds": "Mask rows of q and out by m, and rows of k and v by n."}):
        interpret(_compiled(arguments), (-(-m // 32),), arguments)
    close(f"out, for m = {m} and n = {n}", arguments["out"].values, expected, hint, within=3e-3)


def check_online_softmax_in_plain_python():
    for before, scores, expected, hint in [
        ((-math.inf, 0, 0), [1, 2], (2, 1.5, 25), "A weight is `exp(score - the new peak)`."),
        ((2, 1.5, 25), [4, 3], (4, 1.875, 26.25), "Fade `total` and `acc` by exp(old - new)."),
        ((4, 2, 8), [3, 2], (4, 2.75, 18), "The peak never falls: the old one counts too."),
    ]:
        got = tuple(absorb(*before, scores, [10, 20], exp=lambda x: 2.0**x))
        what = f"{before} after the scores {scores} and the values [10, 20], with 2 ** x for exp"
        same(what, got, expected, hint)


def check_one_tile_of_keys():
    _attend(16, 16, "Scale the scores by D ** -0.5, and divide by the total at the end.", d=64)


def check_several_tiles_of_keys():
    hint = "When the peak grows, fade both the total and acc by exp(old - new), and keep the new."
    _attend(16, 48, hint)


def check_ragged_edges():
    _attend(35, 21, "A key past the end loads as 0 and scores 0: make its score -inf instead.")


def check_extreme_scores():
    _attend(4, 32, "exp overflows: subtract the running peak from the scores first.", shift=200.0)
    _attend(4, 32, "exp underflows to 0: the peak must start at -inf, not at 0.", shift=-200.0)


def check_the_scores_stay_in_registers():
    arguments = {name: Array("f16", []) for name in ("q", "k", "v", "out")}
    arguments |= {"m": 64, "n": 64, "D": 32, "ROWS": 64, "STEP": 32}
    loops = [op for op in thread_ir(_compiled(arguments)).body if op.name == "for"]
    same("the number of loops", len(loops), 1, "Go through the keys once.")
    names = {op.name for op in walk(loops[0].body)}
    need("mma" in names, "Use tl.dot for both products.")
    hint = "Load k and v with rows of D along axis 1 and other=0.0, and pass them straight to the "
    hint += "dots (k through tl.trans). Load q before the loop."
    need("store_shared" not in names, f"A tile changes its layout in every turn.\n{hint}")

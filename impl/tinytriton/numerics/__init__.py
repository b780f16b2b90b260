"""The one numeric definition of each op, for the interpreter, the simulator and constant folding.

Nothing here raises or warns on an undefined input. Which NaN an op gives is not defined.
"""

from tinytriton.numerics.casts import convert, numpy_dtype
from tinytriton.numerics.dot import dot, truncate_to_tf32
from tinytriton.numerics.elementwise import definition, evaluate, is_exact
from tinytriton.numerics.ptx import evaluate_asm

__all__ = [
    "convert", "definition", "dot", "evaluate", "evaluate_asm", "is_exact", "numpy_dtype",
    "truncate_to_tf32",
]  # fmt: skip

"""What libraries import from `triton.language.core`: the language, and the means to extend it."""

# ruff: noqa: F401, F403, F405
from tinytriton.language.constants import unwrap as _unwrap_if_constexpr
from tinytriton.language.custom import extern_elementwise
from tinytriton.language.dtypes import get_int_dtype
from tinytriton.language.public import *
from tinytriton.language.shapes import item
from tinytriton.language.structures import aggregate as _aggregate
from tinytriton.language.tracing import builtin, must_use_result
from tinytriton.language.tracing import builtin as extern

CONSTEXPR_0 = constexpr(0)

"""What libraries import from `triton.language.standard`."""

# ruff: noqa: F401, F403
from tinytriton.language import core
from tinytriton.language.checks import is_power_of_two
from tinytriton.language.constants import constexpr_function
from tinytriton.language.math import maximum as _elementwise_max
from tinytriton.language.math import minimum as _elementwise_min
from tinytriton.language.public import *
from tinytriton.language.reductions import _or_combine, _prod_combine, _sum_combine, _xor_combine

_is_power_of_two = constexpr_function(is_power_of_two)


@constexpr_function
def _log2(i: int) -> int:
    return (i | 1).bit_length() - 1

"""Counter-based random numbers: Philox, by Salmon, Moraes, Dror and Shaw (2011)."""

from __future__ import annotations

import math
from typing import Any

from tinytriton.language import dtypes
from tinytriton.language.checks import as_int
from tinytriton.language.conversion import cast, constant, to_tensor
from tinytriton.language.math import cos, log, maximum, sin, sqrt, umulhi
from tinytriton.language.operators import add, mul
from tinytriton.language.tiles import tensor
from tinytriton.language.tracing import error

N_ROUNDS_DEFAULT = 10

Four = tuple[tensor, tensor, tensor, tensor]

# By word size: the two multipliers, and the two steps of the key.
_PHILOX = {
    32: (0xD2511F53, 0xCD9E8D57, 0x9E3779B9, 0xBB67AE85),
    64: (0xD2E7470EE14C6C93, 0xCA5A826395121157, 0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B),
}
# By word size: a scale that keeps the largest signed word below 1.
_UNIT = {32: 2.0**-31 - 2.0**-55, 64: 2.0**-63 - 2.0**-87}


def _word(value: Any, what: str) -> tensor:
    x = to_tensor(value)
    if not x.dtype.is_int() or x.element.bits not in _PHILOX:
        raise error("type", f"{what} must be a 32- or 64-bit integer, not {x}", "random.philox")
    return x


def _integer(value: Any, what: str) -> tensor:
    x = to_tensor(value)
    if not x.dtype.is_int():
        raise error("type", f"{what} must be an integer, not {x}", "random.randint")
    return x


def philox_impl(
    c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any, n_rounds: Any = N_ROUNDS_DEFAULT
) -> Any:
    """Runs the rounds on a counter and a key of unsigned words."""
    word = _word(c0, "a counter").dtype
    *multipliers, step0, step1 = _PHILOX[word.primitive_bitwidth]
    m0, m1 = (constant(each, word) for each in multipliers)
    for _ in range(as_int(n_rounds, "n_rounds")):
        high0, low0, high2, low2 = (
            umulhi(c0, m0),
            mul(c0, m0, False),
            umulhi(c2, m1),
            mul(c2, m1, False),
        )
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = add(k0, step0, False), add(k1, step1, False)
    return c0, c1, c2, c3


def philox(seed: Any, c0: Any, c1: Any, c2: Any, c3: Any, n_rounds: Any = N_ROUNDS_DEFAULT) -> Any:
    """Four random words for a counter of four."""
    seed = cast(_integer(seed, "the seed"), dtypes.uint64)
    word = dtypes.get_int_dtype(_word(c0, "a counter").element.bits, signed=False)
    c0, c1, c2, c3 = (cast(each, word, bitcast=True) for each in (c0, c1, c2, c3))
    high = cast(seed >> 32 if word == dtypes.uint32 else 0, word)
    return philox_impl(c0, c1, c2, c3, cast(seed, word), high, n_rounds)


def randint4x(seed: Any, offset: Any, n_rounds: Any = N_ROUNDS_DEFAULT) -> Any:
    """Four random uint32 for each offset."""
    offset = to_tensor(offset)
    zero = constant(0, dtypes.uint32, offset.shape)
    high = cast(offset >> 32, dtypes.uint32) if offset.element.bits == 64 else zero
    return philox(seed, cast(offset, dtypes.uint32), high, zero, zero, n_rounds)


def randint(seed: Any, offset: Any, n_rounds: Any = N_ROUNDS_DEFAULT) -> Any:
    return randint4x(seed, offset, n_rounds)[0]


def uint_to_uniform_float(x: Any) -> Any:
    """Maps random words to fp32 in [0, 1)."""
    bits = _word(x, "a random word").element.bits
    signed = cast(x, dtypes.get_int_dtype(bits, signed=True), bitcast=True)
    return (signed ^ (signed >> bits - 1)) * _UNIT[bits]


def rand(seed: Any, offset: Any, n_rounds: Any = N_ROUNDS_DEFAULT) -> Any:
    """Uniform fp32 in [0, 1)."""
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


def rand4x(seed: Any, offsets: Any, n_rounds: Any = N_ROUNDS_DEFAULT) -> Any:
    return tuple(map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds)))


def pair_uniform_to_normal(u1: Any, u2: Any) -> Any:
    """The Box-Muller transform."""
    radius, angle = sqrt(-2.0 * log(maximum(1e-7, u1))), mul(math.tau, u2)
    return radius * cos(angle), radius * sin(angle)


def randn(seed: Any, offset: Any, n_rounds: Any = N_ROUNDS_DEFAULT) -> Any:
    """Standard normal fp32."""
    first, second = map(uint_to_uniform_float, randint4x(seed, offset, n_rounds)[:2])
    return pair_uniform_to_normal(first, second)[0]


def randn4x(seed: Any, offset: Any, n_rounds: Any = N_ROUNDS_DEFAULT) -> Any:
    u0, u1, u2, u3 = rand4x(seed, offset, n_rounds)
    return pair_uniform_to_normal(u0, u1) + pair_uniform_to_normal(u2, u3)

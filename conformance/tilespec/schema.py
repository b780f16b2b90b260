"""The keys of a case. Stored cases must keep loading, so keys are added and never changed."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    WithJsonSchema,
    model_validator,
)

from tilespec.errors import suggest

Phase = Literal["launch", "compile", "run"]
Kind = Literal[
    "syntax", "name", "type", "shape", "value", "argument",
    "resource", "bounds", "race", "deadlock", "assert", "unsupported",
]  # fmt: skip
Capability = Literal[
    "checked-memory",  # an access out of bounds is an error
    "deadlock-detection",  # a kernel that can make no progress is an error
    "device-assert",  # a failed assertion is an error
    "extension",  # what TinyTriton adds to Triton
    "gpu",  # runs on real hardware
    "hardware-limits",  # a kernel that would not fit on the GPU is an error
    "host-functions",  # runs a case's `call`
    "inline-ptx",
    "libdevice",
    "sanitizer",  # honours a case's `checks`
]
CAPABILITIES: frozenset[str] = frozenset(get_args(Capability))
INPUT_SOURCE = "from"  # a keyword of Python's, so no argument has this name


class UnknownKeyError(ValueError):
    def __init__(self, key: str, valid: list[str]) -> None:
        tail = suggest(key, valid) or f"; the keys here are {', '.join(valid)}"
        super().__init__(f"unknown key `{key}`{tail}")
        self.key = key


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else _as_list(value)


def _not_a_mapping(value: Any) -> Any:
    if isinstance(value, dict):
        raise ValueError("expected a value or an expression; put quotes around one that has `: `")
    return value


_T = TypeVar("_T")
Expression = Annotated[
    Any,
    BeforeValidator(_not_a_mapping),
    WithJsonSchema({"type": ["string", "number", "boolean", "array", "null"]}),
]
Name = Annotated[str, StringConstraints(pattern=r"^[^\W\d]\w*$")]
Words = Annotated[list[_T], BeforeValidator(_as_words, json_schema_input_type=list[_T] | _T)]
Expressions = Annotated[
    list[Expression],
    Field(min_length=1),
    BeforeValidator(_as_list, json_schema_input_type=Expression),
]
Sweeps = dict[Name, Expressions]
Configs = Annotated[
    list[Sweeps], BeforeValidator(_as_list, json_schema_input_type=list[Sweeps] | Sweeps)
]


class Keys(BaseModel):
    """A mapping with a closed set of keys. A key left empty counts as absent."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError(f"expected a mapping with the keys {', '.join(cls.model_fields)}")
        for key in value:
            if key not in cls.model_fields:
                raise UnknownKeyError(key, list(cls.model_fields))
        return {key: item for key, item in value.items() if item is not None}


class ArrayInput(Keys):
    shape: Expression = None
    dtype: Expression = None
    """By default that of `value`, or float32."""
    value: Expression = None
    """Broadcast to `shape`. Without it, elements are random."""

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if self.shape is None and self.value is None:
            raise ValueError("an array needs a `shape` or a `value`")
        return self


Input = Annotated[
    Annotated[ArrayInput, Tag("<array>")] | Annotated[Expression, Tag("<expression>")],
    Discriminator(lambda value: "<array>" if isinstance(value, dict) else "<expression>"),
]


class Tolerance(Keys):
    """The allowed error is the sum of the terms that are given."""

    ulp: Expression = 0
    """Multiples of the output dtype's spacing at the expected value."""
    rtol: Expression = 0
    atol: Expression = 0


class Output(Keys):
    expect: Expression = None
    """The right value: an expression, a function or a file. It is cast to the output's dtype."""
    check: Expression = None
    """In place of `expect`: an expression that is true of a right output."""
    shape: Expression = None
    dtype: Expression = None
    mask: Expression = None
    """Where it is false, the element must be untouched."""
    tolerance: Tolerance | None = None
    """Without it the match is exact."""

    @model_validator(mode="after")
    def _is_judged_one_way(self) -> Self:
        if (self.expect is None) == (self.check is None):
            raise ValueError("an output needs either `expect` or `check`")
        if self.check is not None and self.tolerance is not None:
            raise ValueError("`tolerance` goes with `expect`, not with `check`")
        return self


class Gradient(Keys):
    expect: Expression = None
    """By default PyTorch differentiates the function that the outputs' `expect` names."""
    tolerance: Tolerance | None = None
    """By default the case's, or else that of its first output."""


def _by_name(value: Any) -> Any:
    """A list of names, or a name with nothing under it, stands for names with empty mappings."""
    if isinstance(value, list | str):
        items = [each if isinstance(each, dict) else {str(each): None} for each in _as_words(value)]
        value = {name: keys for each in items for name, keys in each.items()}
    if not isinstance(value, dict):
        return value
    return {name: {} if keys is None else keys for name, keys in value.items()}


def _from_one_source(value: Any) -> Any:
    return {INPUT_SOURCE: value} if isinstance(value, str) else value


def _as_pins(value: Any) -> Any:
    if value == "each":
        return [{}]
    if not all(isinstance(pin, dict) for pin in _as_list(value)):
        raise ValueError("expected a config's values, as in {BLOCK: 64, num_warps: 4}, or `each`")
    return _as_list(value)


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class ExpectedError(Keys):
    phase: Phase
    kind: Kind | None = None
    match: Pattern | None = None
    """A regular expression to find in the message."""
    line: str | None = None
    """Text that the blamed source line must contain."""


class Workload(BaseModel):
    """Values for `params`, written directly or under that key, and perhaps its own `configs`."""

    model_config = ConfigDict(frozen=True)

    params: dict[Name, Expression] = {}
    configs: Configs = []

    @model_validator(mode="before")
    @classmethod
    def _gather_params(cls, value: Any) -> Any:
        if not isinstance(value, dict) or not isinstance(value.get("params", {}), dict):
            return {} if value is None else value
        direct = {key: item for key, item in value.items() if key not in cls.model_fields}
        return {"params": value.get("params", {}) | direct, "configs": value.get("configs", [])}


class Benchmark(Keys):
    workloads: dict[str, Workload] = Field(min_length=1)
    """Each name is a key in the history."""
    configs: Configs = []
    """Constexpr and launch settings to choose from; each may hold lists to sweep."""
    bytes: Expression = None
    flops: Expression = None
    baseline: Expression = None
    """The library call to time, with `torch` in scope and the inputs on the device."""
    reference: Expression = None
    """The right output; by default `baseline`."""
    tolerance: Tolerance | None = None


class CaseSpec(Keys):
    """A kernel, its arguments, and what it must compute or how it must fail."""

    model_config = ConfigDict(title="tilespec case")

    title: str = Field(min_length=1)
    """What the case shows. Unique in its file."""
    covers: Words[str] = []
    """Ids of the clauses that it tests."""
    kernel: str = ""
    """Source whose last jit function is launched, or `file.py:name`, or `module:name`."""
    call: str | None = None
    """A host function to call, in place of launching a kernel."""
    config: Annotated[
        list[Sweeps],
        BeforeValidator(_as_pins, json_schema_input_type=list[Sweeps] | Sweeps | Literal["each"]),
    ] = []
    """Test only the autotuner's configs that have these values."""
    params: Sweeps = {}
    """Name to a value, or to a list of values to sweep."""
    constexpr: Sweeps = {}
    """Like `params`, for values that do not change the random inputs."""
    launch: Sweeps = {}
    """`num_warps`, `num_stages` and the like."""
    where: Expression = True
    """Combinations for which it is false are left out."""
    wide: Expression = False
    """Combinations for which it is true run only with `--full`, on a GPU."""
    inputs: Annotated[
        dict[Name, Input],
        BeforeValidator(_from_one_source, json_schema_input_type=dict[Name, Input] | str),
    ] = {}
    """Name to an expression, a function, a file or `{shape, dtype, value}`; or `from`."""
    grid: Expressions = Field(default=[1])
    """One to three expressions."""
    expect: Expression = None
    """For the outputs that have none of their own: their values, in order or by name."""
    tolerance: Tolerance | None = None
    """For the outputs and gradients that have none of their own."""
    outputs: Annotated[
        dict[Name, Output],
        BeforeValidator(_by_name, json_schema_input_type=dict[Name, Output | None] | list[Name]),
    ] = {}
    """A name that is also an input is updated in place."""
    gradients: Annotated[
        dict[Name, Gradient],
        BeforeValidator(_by_name, json_schema_input_type=dict[Name, Gradient | None] | list[Name]),
    ] = {}
    """With `call`: the inputs whose gradients are checked."""
    error: ExpectedError | None = None
    """In place of `outputs`: how the kernel must fail."""
    prints: Pattern | None = None
    """A regular expression to find in what compiling and running write to standard output."""
    requires: Words[Capability] = []
    """On a backend that lacks one of these, the case is not applicable."""
    checks: Words[str] = []
    """Sanitizer checks to turn on, on the interpreter."""
    benchmark: Benchmark | None = None

    @model_validator(mode="before")
    @classmethod
    def _share_with_outputs(cls, value: Any) -> Any:
        outputs = _by_name(value.get("outputs")) if isinstance(value, dict) else None
        if not isinstance(outputs, dict):
            return value
        shared = {key: value[key] for key in ("expect", "tolerance") if value.get(key) is not None}
        for name, own in outputs.items():
            if isinstance(own, dict) and own.get("check") is None:
                outputs[name] = own | {k: v for k, v in shared.items() if own.get(k) is None}
        return value | {"outputs": outputs}

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not (self.kernel or self.call):
            raise ValueError("the case runs nothing: give it `kernel` or `call`")
        if not self.outputs and self.error is None and self.prints is None:
            raise ValueError("the case checks nothing: give it `outputs` or `error`")
        return self

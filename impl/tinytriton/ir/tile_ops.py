"""The ops of tile IR, each as `(operands){attributes}: meaning`.

Nothing is implicit: the front end has inserted every cast and broadcast, so the operands of an
elementwise op have one shape and, unless it says otherwise, one element type. An attribute marked
`?` may be absent.
"""

# Shared with thread IR. Signedness comes from the type, and integers wrap.
ELEMENTWISE = {
    "add": "(a, b): not on i1, nor is any other arithmetic",
    "sub": "(a, b)",
    "mul": "(a, b)",
    "div": "(a, b): integers truncate; f32 and f64 round correctly",
    "div_approx": "(a, b): f32, within 2 ulp",
    "rem": "(a, b): has the sign of a; exact for f32 and f64",
    "mulhi": "(a, b): the high half of the product of two u32 or two u64",
    "fma": "(a, b, c): a * b + c, rounded once",
    "neg": "(a): flips the sign bit of a float",
    "abs": "(a)",
    "min": "(a, b){nan?}: skips a NaN operand unless `nan`; -0.0 is below 0.0",
    "max": "(a, b){nan?}",
    "and": "(a, b): integers and i1",
    "or": "(a, b)",
    "xor": "(a, b)",
    "shl": "(a, count)",
    "shr": "(a, count): arithmetic if the type is signed",
    "eq": "(a, b): gives i1",
    "ne": "(a, b): the one comparison that is true of NaN",
    "lt": "(a, b)",
    "le": "(a, b)",
    "gt": "(a, b)",
    "ge": "(a, b)",
    "select": "(condition, a, b)",
    "cast": "(a){rounding?}: between numbers, rounded once, to even or by 'rtz'; to i1 is != 0",
    "bitcast": "(a): the same bits as another type of that width, pointers included",
    "addptr": "(pointer, offset): moves by elements; the offset is an i32 or an i64",
    "math": "(*operands){function}: a name in MATH_FUNCTIONS, or a libdevice symbol: '__nv_tanhf'",
}

# On f32 and f64. In f32, the first four are the hardware's approximations.
MATH_FUNCTIONS = (
    *("exp", "exp2", "sqrt", "rsqrt"),
    *("sqrt_rn", "log", "log2", "sin", "cos", "erf", "floor", "ceil"),
)

SOURCES = {
    "const": "(){value}: a bool, int or float that the type holds exactly, in every element",
    "program_id": "(){axis}: i32",
    "num_programs": "(){axis}: i32",
    "arange": "(){start}: i32[n], counting from `start`",
}

SHAPES = {
    "broadcast": "(a): a scalar to any shape, or axes of size 1 to any size at equal rank",
    "reshape": "(a): row-major; to and from () too",
    "permute": "(a){order}: result axis i is axis order[i] of a",
    "join": "(a, b): stacks them along a new last axis",
    "split": "(a): two results; undoes join",
}

COMBINING = {
    "reduce": "(*tiles){axis}: drops the axis. Its region takes the scalars (*left, *right) and "
    "holds only `const`, elementwise ops and pure `asm`; it may read scalars from outside",
    "scan": "(*tiles){axis, reverse}: inclusive, with a region like reduce's; `left` comes "
    "earlier in the direction of the scan",
    "gather": "(source, indices){axis}: NumPy's take_along_axis; the indices are i32",
    "histogram": "(a): i32[bins], how many elements of an i32 vector equal each index",
    "dot": "(a, b, acc){precision?, imprecise?}: acc + a @ b at rank 2, or 3 with a batch axis "
    "first. acc is f32, f64 or i32. f32 operands have precision 'tf32' (truncated to 10 mantissa "
    "bits) or 'ieee'. `imprecise` is max_num_imprecise_acc, for fp8",
    "hint": "(a){kind, values, untried?}: a itself, with the user's claim per axis; kind is "
    "'multiple_of', 'max_contiguous' or 'max_constancy'. `untried` if Triton ignores it",
}

MEMORY = {
    "load": "(pointers, mask, other){cache?, evict?, volatile?, undefined_other?}: no mask is a "
    "const True, and no `other` a const 0 with `undefined_other`. Never of i1: bools are i8 in "
    "memory. cache is like '.cg', evict like 'evict_last'",
    "store": "(pointers, values, mask){cache?, evict?}",
    "atomic": "(pointers, values, mask){op, sem, scope}: gives the old values, 0 where masked off. "
    "op is add, min, max, and, or, xor or xchg; min and max take integers only",
    "atomic_cas": "(pointers, expected, values){sem, scope}: compares bits; gives the old values",
    "box_load": "(*coordinates){array}: a box of a strided array, with 0 outside the array. Only "
    "scheduling makes box ops",
    "box_store": "(value, *coordinates){array}",
}

EFFECTS = {
    "barrier": "(): debug_barrier",
    "assert": "(condition){message}",
    "assume": "(condition)",
    "print": "(*values){prefix, hex}",
    "asm": "(*operands){text, constraints, pure, pack}: elementwise PTX with any number of results",
    "special": "(){register}: reads 'smid' (i32) or 'globaltimer' (i64)",
    "grid_dependency": "(){action}: 'wait' or 'launch_dependents'",
}

CONTROL = {
    "for": "(start, stop, step, *initial){num_stages?, unroll?, flatten?, disable_licm?}: Python's "
    "range over one integer type; the step may be negative. Its region takes (index, *carried)",
    "while": "(*initial): two regions that both take the carried values. The first yields one i1, "
    "the second the next values. The results are the carried values when the first yields False",
    "if": "(condition): a scalar i1, and always two regions",
    "yield": "(*values): ends every block",
}

TILE_OPS = ELEMENTWISE | SOURCES | SHAPES | COMBINING | MEMORY | EFFECTS | CONTROL

# Where Triton's interpreter differs from the spec. docs/conformance.md has the format, and what was run.

# Rules that the spec states differently on purpose, in which it follows Triton's compiler.
- file: arithmetic/floats.yaml
  title: Negation flips the sign of zero too
  reason: >-
    Negation is 0 - x, so 0.0 and the literal -0.0 give +0.0.
- file: memory/load-store.yaml
  title: Any value but zero stores as true
  reason: >-
    A stored value is cast to int8, not compared with zero.
- file: memory/pointers.yaml
  title: Subtracting an unsigned offset moves back
  reason: >-
    An unsigned offset is negated in its own width and then zero-extended.
- file: math/functions.yaml
  title: Softmax along each axis
  where: DIM == 1 and not KEEP
  reason: >-
    Without keep_dims, the maxima and sums of rows are broadcast along the wrong axis.
- file: types/promotion.yaml
  title: A float constant that meets fp64 keeps its digits
  reason: >-
    A float constant is rounded to fp32 before it is stored to or compared with fp64.
- file: types/promotion.yaml
  title: A negative constant is below every unsigned value
  reason: >-
    The constant -1 is wrapped to the largest unsigned value.
- file: reductions/kinds.yaml
  title: An index skips NaN
  reason: >-
    NumPy's argmax and argmin are used, which choose the first NaN.

# Bf16 and fp8 are held as raw integers.
- file: arithmetic/any-type.yaml
  title: Comparisons on every pair of edge values
  where: dtype == bfloat16
  reason: &raw-bf16 >-
    Bf16 is held as uint16, and arithmetic, comparisons and dots act on those integers.
- file: arithmetic/floats.yaml
  title: Float operators on every pair of edge values
  where: dtype == bfloat16
  reason: *raw-bf16
- file: arithmetic/floats.yaml
  title: Without fusion the product is rounded
  where: dtype == bfloat16
  reason: *raw-bf16
- file: dot/precision.yaml
  title: The error of a float dot, and the extremes of int8
  where: dtype == bfloat16
  reason: *raw-bf16
- file: dot/products.yaml
  title: Each operand type at small and large shapes
  where: dtype == bfloat16
  reason: *raw-bf16
- file: dot/products.yaml
  title: A product is reduced, scanned, reshaped and split
  reason: *raw-bf16
- file: dot/products.yaml
  title: An accumulator of each type
  where: row[0] == bfloat16
  reason: *raw-bf16
- file: kernels/attention.yaml
  title: Attention with a running softmax
  where: setting[6] == bfloat16
  reason: *raw-bf16
- file: kernels/elementwise.yaml
  title: Vector add
  where: dtype == bfloat16 and n > 0
  reason: *raw-bf16
- file: kernels/matmul.yaml
  title: Matmul of each dtype in each storage order
  where: dtype == bfloat16
  reason: *raw-bf16
- file: kernels/matmul.yaml
  title: Matmul of misaligned views
  reason: *raw-bf16
- file: kernels/matmul.yaml
  title: Matmul split along the inner axis and summed with atomics
  reason: *raw-bf16
- file: optimisations/dots.yaml
  title: Each dtype in each major order
  where: dtype == bfloat16
  reason: *raw-bf16
- file: optimisations/dots.yaml
  title: A dot feeds the next from the left, from the right or transposed
  where: dtype == bfloat16
  reason: *raw-bf16
- file: reductions/kinds.yaml
  title: A float sum keeps its type
  where: dtype == bfloat16
  reason: *raw-bf16
- file: reductions/kinds.yaml
  title: Narrow floats are added in fp32
  where: dtype == bfloat16
  reason: *raw-bf16
- file: sorting/sorting.yaml
  title: Sorting rows up and down
  where: row[2] == bfloat16
  reason: *raw-bf16
- file: arithmetic/floats.yaml
  title: Identities of real numbers are not assumed
  where: dtype == bfloat16
  reason: &bf16-constant >-
    It cannot make a bf16 constant.
- file: shapes/making.yaml
  title: Tiles filled with one value
  where: DTYPE == bfloat16
  reason: *bf16-constant
- file: types/promotion.yaml
  title: A constant of no higher kind takes the tile's type
  where: dtype == bfloat16
  reason: *bf16-constant
- file: types/promotion.yaml
  title: A small constant made bf16 is the nearest bf16
  reason: *bf16-constant
- file: casts/numbers.yaml
  title: Every integer type to every type
  reason: &to-bf16 >-
    An integer or fp64 cast to bf16 is converted to uint16 instead.
- file: casts/numbers.yaml
  title: An integer just past a tie is rounded once
  where: row[1] == bfloat16
  reason: *to-bf16
- file: casts/numbers.yaml
  title: Every float type to every float type
  reason: &narrowing >-
    Its own narrowing of floats does not round to nearest even, and mishandles overflow and subnormals.
- file: casts/numbers.yaml
  title: Narrowing at and beside every tie
  where: target != float16
  reason: *narrowing
- file: casts/numbers.yaml
  title: Narrowing toward zero
  reason: *narrowing
- file: casts/numbers.yaml
  title: A cast to fp8 saturates
  reason: *narrowing
- file: casts/numbers.yaml
  title: A scalar is cast like a tile
  where: dtype != float16
  reason: *narrowing
- file: casts/numbers.yaml
  title: Every fp8 value widens exactly
  reason: &widening >-
    Its own widening of bf16 and fp8 mishandles subnormals, or fp8's NaNs and infinities.
- file: reductions/kinds.yaml
  title: The extrema of each type
  where: dtype == bfloat16
  reason: *widening
- file: types/promotion.yaml
  title: Every float type with every other type
  where: bfloat16 in (left, right) and left != float16
  reason: *widening
- file: types/promotion.yaml
  title: Fp8 with another float type
  where: (left, right) != (float8_e5m2, float16)
  reason: *widening

# It runs the kernel as Python, so the rules of compilation do not apply.
- file: arithmetic/floats.yaml
  title: Fp8 has no arithmetic
  reason: &unchecked >-
    The kernel is run as Python and never compiled, so this mistake goes unnoticed.
- file: constants/constants.yaml
  title: A constant is declared once
  reason: *unchecked
- file: constants/constants.yaml
  title: A plain global is an error
  reason: *unchecked
- file: constants/constants.yaml
  title: Float takes no runtime value
  reason: *unchecked
- file: constants/syntax.yaml
  title: Python that a kernel cannot hold
  reason: *unchecked
- file: constants/tuples.yaml
  title: A tuple takes no runtime index
  reason: *unchecked
- file: control-flow/branches.yaml
  title: A tile of several elements is no condition
  reason: *unchecked
- file: control-flow/branches.yaml
  title: A runtime branch cannot change a type or a shape
  reason: *unchecked
- file: control-flow/branches.yaml
  title: A name from one branch only does not outlive the if
  reason: *unchecked
- file: control-flow/branches.yaml
  title: The arms of a runtime conditional have one type
  reason: *unchecked
- file: control-flow/loops.yaml
  title: The bounds are integers
  reason: *unchecked
- file: control-flow/loops.yaml
  title: A static loop takes no runtime bound
  reason: *unchecked
- file: control-flow/loops.yaml
  title: A loop cannot change a type or a shape
  reason: *unchecked
- file: control-flow/loops.yaml
  title: A name from inside a loop ends with it
  reason: *unchecked
- file: debugging/debugging.yaml
  title: A static assertion takes no runtime value
  reason: *unchecked
- file: errors/names.yaml
  title: A plain global
  reason: *unchecked
- file: errors/names.yaml
  title: A name set in one branch
  reason: *unchecked
- file: errors/names.yaml
  title: A name set inside a loop
  reason: *unchecked
- file: errors/names.yaml
  title: A helper without its decorator
  reason: *unchecked
- file: errors/shapes.yaml
  title: A branch on a whole tile
  reason: *unchecked
- file: errors/syntax.yaml
  title: Comparisons without brackets
  reason: *unchecked
- file: errors/syntax.yaml
  title: A print without its prefix
  reason: *unchecked
- file: errors/types.yaml
  title: A float loop bound
  reason: *unchecked
- file: errors/types.yaml
  title: An accumulator that changes type
  reason: *unchecked
- file: errors/types.yaml
  title: An accumulator that changes shape
  reason: *unchecked
- file: errors/types.yaml
  title: A branch that changes a type
  reason: *unchecked
- file: errors/types.yaml
  title: A mask that is not a comparison
  reason: *unchecked
- file: functions/calls.yaml
  title: A plain Python function cannot be called
  reason: *unchecked
- file: functions/calls.yaml
  title: Every return has one type
  reason: *unchecked
- file: launch/arguments.yaml
  title: A string needs a constexpr parameter
  reason: *unchecked
- file: launch/arguments.yaml
  title: A const pointer cannot be written
  reason: *unchecked
- file: reductions/kinds.yaml
  title: Tiles reduced together have one shape
  reason: *unchecked
- file: constants/constants.yaml
  title: Assignment makes a number a runtime value
  reason: &python-number >-
    A value that the compiler would make a runtime scalar stays a Python number, without a type or methods.
- file: constants/constants.yaml
  title: A declared constant stays one
  reason: *python-number
- file: control-flow/loops.yaml
  title: The variable has the promoted type of the bounds
  reason: *python-number
- file: control-flow/loops.yaml
  title: Carried variables change together
  reason: *python-number
- file: functions/calls.yaml
  title: A returned number is a runtime value
  reason: *python-number
- file: types/promotion.yaml
  title: A runtime scalar promotes like a tile
  reason: *python-number
- file: blocks/descriptors.yaml
  title: A box of each rank
  reason: &unwrapped >-
    A constant stays a plain Python value, so it has no `.value`.
- file: constants/constants.yaml
  title: Constants are worked out by Python
  reason: *unwrapped
- file: dot/precision.yaml
  title: Scaled operands of each format
  reason: *unwrapped
- file: shapes/rearranging.yaml
  title: Permuting the axes of tiles of rank 3 to 5
  reason: *unwrapped
- file: constants/tuples.yaml
  title: Tuples are built, unpacked, indexed and sliced
  reason: >-
    A tuple stays Python's, and is no `tl.tuple`.
- file: constants/constants.yaml
  title: Min and max on runtime values
  reason: &truth >-
    Python's own `min`, `max`, `and` and `or` are used, and they take any tile for true.
- file: control-flow/branches.yaml
  title: And, or and not on runtime values
  reason: *truth
- file: control-flow/loops.yaml
  title: A while condition that reduces a carried tile
  reason: >-
    A `tl.condition` is always true to Python, so the loop never ends.

# Launching.
- file: arithmetic/any-type.yaml
  title: The three operands of where broadcast
  reason: &bool-argument >-
    A bool argument is wrapped as 32 bits with the type int1, which it then refuses.
- file: launch/arguments.yaml
  title: Arguments of mixed widths arrive intact
  reason: *bool-argument
- file: memory/load-store.yaml
  title: Scalar and constant masks
  reason: *bool-argument
- file: launch/arguments.yaml
  title: A number's type follows from its value
  where: row[1] in (int1, float32) or value == 2**31
  reason: >-
    A bool argument is refused, a float stays a Python number, and 2**31 is held in 32 bits.
- file: launch/arguments.yaml
  title: An annotation fixes a scalar's type
  reason: >-
    Type annotations on parameters are ignored.
- file: launch/arguments.yaml
  title: An unknown keyword is an error
  reason: &options >-
    Launch options are dropped unread, `debug` among them.
- file: launch/options.yaml
  title: The number of warps is a power of two
  reason: *options
- file: debugging/debugging.yaml
  title: One false lane of one program stops the kernel
  reason: *options
- file: debugging/debugging.yaml
  title: With debug an overflow stops the kernel
  reason: *options
- file: launch/options.yaml
  title: A tuned kernel uses one of its configurations
  sometimes: true
  reason: &no-driver >-
    This asks the GPU's driver, and there is none without a GPU.
- file: launch/options.yaml
  title: Tuning leaves no trace of its trials
  reason: *no-driver
- file: cuda/machine.yaml
  title: The target is known at compile time
  sometimes: true
  reason: *no-driver
- file: memory-model/programs.yaml
  title: A volatile load sees a flag change
  where: WAITER == 0
  reason: >-
    Programs run one after another to their ends, so the first waits for ever.

# Operations that it lacks.
- file: constants/syntax.yaml
  title: Names through submodules
  reason: &unpatched >-
    It replaces the builtins of only some modules, and this one is called through another.
- file: cuda/machine.yaml
  title: The numbers of warps and threads
  reason: *unpatched
- file: cuda/machine.yaml
  title: The multiprocessor and the clock
  reason: *unpatched
- file: cuda/machine.yaml
  title: Grid dependencies change no result
  reason: *unpatched
- file: memory-model/programs.yaml
  title: A pipelined dot loop keeps its loads below a grid dependency
  reason: *unpatched
- file: math/functions.yaml
  title: Functions as methods, in tl.math and on constants
  reason: >-
    Math functions cannot be called as methods.
- file: atomics/atomics.yaml
  title: A float add is rounded to the element type
  where: dtype == bfloat16
  reason: &bf16-atomic >-
    It has no atomic add for bf16.
- file: atomics/atomics.yaml
  title: A mask that changes between neighbours, and a scalar mask
  where: dtype == bfloat16
  reason: *bf16-atomic
- file: atomics/atomics.yaml
  title: Half-precision neighbours at an odd address are added separately
  where: dtype == bfloat16
  reason: *bf16-atomic
- file: atomics/atomics.yaml
  title: Float extrema on every pair of edge values
  reason: >-
    It has no atomic exchange for floats.
- file: blocks/descriptors.yaml
  title: Programs update one box atomically
  reason: >-
    It has no atomics through descriptors.
- file: dot/precision.yaml
  title: Each precision of an fp32 dot
  where: PRECISION in ("bf16x3", "bf16x6")
  reason: >-
    It has neither of the bf16 precisions.
- file: functions/calls.yaml
  title: A mapped function branches for each element
  reason: &map >-
    It has no `map_elementwise`.
- file: functions/calls.yaml
  title: A mapped function loops for each element
  reason: *map
- file: functions/calls.yaml
  title: A mapped function takes elements in packs
  reason: *map

# Where NumPy's behaviour shows through.
- file: arithmetic/integers.yaml
  title: Integer operators on every pair of edge values
  where: dtype.kind == "u"
  reason: >-
    `~` builds -1 in the unsigned type, which NumPy refuses.
- file: arithmetic/integers.yaml
  title: The high half of a product
  where: dtype.kind == "i"
  reason: >-
    Signed operands are not read as unsigned.
- file: reductions/kinds.yaml
  title: Narrow integers are widened before they are summed
  where: dtype == int32
  reason: &sum-wraps >-
    A sum is taken in 64 bits, and NumPy refuses to wrap it into the result type.
- file: reductions/kinds.yaml
  title: A sum in a type of the caller's choice
  where: row[1] == int8
  reason: *sum-wraps
- file: atomics/atomics.yaml
  title: Each lane of each program acts exactly once
  where: N == 1
  sometimes: true
  reason: >-
    An operand broadcast from one element is read as if it were stored in full, so the sum is of stray memory.
- file: math/accuracy.yaml
  title: A fused multiply-add rounds once
  reason: >-
    The product is rounded before the addition.
- file: math/functions.yaml
  title: The larger and smaller of two floats skip NaN unless asked
  reason: &extrema >-
    The larger and smaller of two floats are NaN if either is, whatever `propagate_nan` says.
- file: math/functions.yaml
  title: Clamping
  reason: *extrema
- file: optimisations/scalar.yaml
  title: Widening an fp8 infinity and narrowing it again saturates
  reason: >-
    A cast to fp8 keeps an infinity, where the compiler saturates it.

# What a later release added, and other faults.
- file: atomics/atomics.yaml
  title: Atomic loads and stores copy any number
  versions: '<3.9'
  reason: >-
    There is no `tl.atomic_load` or `tl.atomic_store`.
- file: atomics/atomics.yaml
  title: Each program waits for the flags of those before it
  versions: '<3.9'
  reason: >-
    There is no `tl.atomic_poll` or `tl.atomic_store`.
- file: atomics/atomics.yaml
  title: A poll gives up when its time is over
  versions: '<3.9'
  reason: >-
    There is no `tl.atomic_poll`.
- file: blocks/descriptors.yaml
  title: A descriptor rounds to tf32, ties to even, only if asked
  where: rounds
  versions: '<3.9'
  reason: >-
    A descriptor's `round_f32_to_tf32` is absent or ignored.
- file: constants/aggregates.yaml
  title: An aggregate has fields, defaults, a base and methods
  reason: >-
    There is no `triton.aggregate` before 3.8, and from then on a method of the aggregate is not found.
- file: constants/aggregates.yaml
  title: An aggregate defines operators
  reason: >-
    There is no `triton.aggregate` before 3.8, and from then on its unary minus is not found.
- file: constants/aggregates.yaml
  title: An aggregate defines and, or and not
  reason: >-
    There is no `triton.aggregate` before 3.8, and from then on these operators are Python's own.
- file: constants/syntax.yaml
  title: A chain of comparisons
  versions: '<3.9'
  reason: >-
    Python evaluates the chain, which is not elementwise.
- file: debugging/debugging.yaml
  title: Expecting zeros changes no value
  versions: '<3.8'
  reason: >-
    There is no `tl.expect_zero`.
- file: debugging/debugging.yaml
  title: An assertion in a function of elements fails
  where: HOW != "map"
  reason: >-
    A failed assertion in the function of a reduction or a scan is not reported.
- file: debugging/debugging.yaml
  title: An assertion in a function of elements holds where it is reached
  where: HOW == "map"
  reason: >-
    `map_elementwise` calls a method that the interpreter lacks.
- file: debugging/debugging.yaml
  title: An expected zero is not one
  versions: '>=3.8'
  reason: >-
    `tl.expect_zero` checks nothing.
- file: dot/products.yaml
  title: An fp16 accumulator sets the type of the result
  versions: '<3.8'
  reason: >-
    An accumulator that is not fp32 is refused unless `out_dtype` names its type.
- file: functions/calls.yaml
  title: A parameter is given only by name
  versions: '<3.9'
  reason: >-
    Keyword-only parameters are not bound.
- file: launch/arguments.yaml
  title: A kernel takes any number of arguments
  reason: >-
    A kernel's `*args` are passed by name, which Python refuses.
- file: launch/identity.yaml
  title: Classes of one name, with different helpers
  reason: >-
    A jit function cannot read a variable of the function around it.
- file: launch/identity.yaml
  title: Constants that compare equal may mean different code
  versions: '<3.9'
  reason: >-
    The constant -0.0 is stored as 0.0.
- file: math/functions.yaml
  title: Approximate division on request, also by an integer
  versions: '<3.9'
  reason: >-
    `tl.fdiv` has no parameter `approx`.
- file: math/functions.yaml
  title: Integers are clamped in their own type
  versions: '<3.9'
  reason: >-
    `tl.clamp` refuses integers.
- file: memory/hints.yaml
  title: Other spellings of the cache hints
  versions: '<3.9'
  reason: >-
    A load refuses the cache modifier `cg`, and before 3.8 `.cs` too.
- file: scans/scans.yaml
  title: A running product in a type that is asked for
  versions: '<3.9'
  reason: >-
    `tl.cumprod` has no parameter `dtype`.
- file: shapes/rearranging.yaml
  title: Axes of size one are dropped and added
  versions: '<3.9'
  reason: >-
    3.6 has no `tl.unsqueeze`, and in 3.7 and 3.8 it puts a negative axis one place too early.
- file: shapes/rearranging.yaml
  title: Tiles are concatenated in order along any axis
  versions: '<3.7'
  reason: >-
    `tl.cat` has no parameter `dim`.
- file: sorting/sorting.yaml
  title: The smallest of each row
  versions: '<3.8'
  reason: >-
    `tl.topk` has no parameter `descending`.
- file: types/promotion.yaml
  title: Fp8 is divided in fp32
  versions: '<3.9'
  reason: >-
    The quotient of two fp8 tiles is not fp32.
- file: types/releases.yaml
  title: A running maximum keeps its narrow type
  where: dtype == int8
  versions: '<3.9'
  reason: >-
    `tl.clamp` refuses integers.
- file: types/releases.yaml
  title: Constants are weak in extrema, fma and comparisons
  versions: '<3.9'
  reason: >-
    A float constant makes the result of `tl.maximum` fp32.
- file: types/releases.yaml
  title: Scans keep bf16, and a running product widens integers
  versions: '<3.9'
  reason: >-
    A running sum of bf16 is fp32.
- file: types/releases.yaml
  title: A kernel that needs unpacked numbers to be tensors still gets them
  reason: >-
    Unpacked numbers stay Python's, so `//` rounds down.
- file: types/releases.yaml
  title: A running maximum keeps its narrow type
  where: dtype == bfloat16
  versions: '>=3.9'
  reason: >-
    Bf16 is held as uint16, and arithmetic, comparisons and dots act on those integers.
- file: types/releases.yaml
  title: Constants are weak in extrema, fma and comparisons
  where: dtype == bfloat16
  versions: '>=3.9'
  reason: >-
    Bf16 is held as uint16, and arithmetic, comparisons and dots act on those integers.
- file: types/releases.yaml
  title: Scans keep bf16, and a running product widens integers
  versions: '>=3.9'
  reason: >-
    Bf16 is held as uint16, and arithmetic, comparisons and dots act on those integers.
- file: types/types.yaml
  title: A constant is made a tensor on request
  versions: '<3.7'
  reason: >-
    There is no `tl.to_tensor`.

# Where Triton on an H100 differs from the spec. docs/conformance.md has the format, and what was run.

# Rules that the spec states differently on purpose.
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
- file: arithmetic/floats.yaml
  title: The remainder is exact
  reason: >-
    The remainder is computed from a rounded quotient, and a zero result loses its sign.
- file: arithmetic/integers.yaml
  title: Adding and multiplying bools
  reason: >-
    int1 is added as a one-bit integer, so true + true wraps to false.
- file: control-flow/branches.yaml
  title: A runtime number or a constant is as in Python
  reason: >-
    A true constant decides `or` wherever it stands, so `n or 5` is always 5.
- file: control-flow/loops.yaml
  title: A runtime step of either sign
  reason: >-
    A runtime step is assumed to be positive, so a loop that counts down never runs.
- file: control-flow/loops.yaml
  title: Unsigned bounds on either side of the sign bit
  reason: >-
    Unsigned bounds are compared as signed.
- file: control-flow/loops.yaml
  title: The variable keeps its last value
  reason: >-
    The loop variable is left undefined after the loop.
- file: dot/precision.yaml
  title: A sum of broadcast products keeps full precision
  reason: >-
    The sum is rewritten as a tf32 dot.
- file: launch/arguments.yaml
  title: An argument equal to one is an ordinary scalar
  reason: &one >-
    An argument equal to 1 is made a constant, so a kernel that compiles for 2 fails for 1.
- file: launch/arguments.yaml
  title: A stride equal to one is assigned in a loop
  reason: *one
- file: launch/options.yaml
  title: Tuning leaves no trace of its trials
  reason: >-
    Every timing run updates the array, and nothing restores it.
- file: math/accuracy.yaml
  title: Division with IEEE rounding on request
  reason: >-
    `ieee_rounding` is ignored, and the division stays approximate.
- file: reductions/kinds.yaml
  title: Narrow floats are added in fp32
  reason: >-
    Each partial sum is rounded to fp16 or bf16.
- file: reductions/kinds.yaml
  title: An index skips NaN
  reason: >-
    Every comparison with NaN is false, so the index depends on the order of combination.
- file: sorting/sorting.yaml
  title: Values that have no bin are not counted
  reason: >-
    A value beyond the last bin can wrap round into a bin; 32 is counted as 0.
- file: types/promotion.yaml
  title: A small constant made bf16 is the nearest bf16
  reason: >-
    The constant is rounded to six decimal places first, and becomes 0.

# One program's accesses are not ordered. Most of these are races, which pass on some runs.
- file: memory-model/one-program.yaml
  title: A stored tile is loaded back in another type's layout
  sometimes: true
  reason: &unordered >-
    No barrier separates one lane's access from a conflicting access by another lane.
- file: memory-model/one-program.yaml
  title: A scalar load sees what a tile stored
  sometimes: true
  reason: *unordered
- file: memory-model/one-program.yaml
  title: A tile load sees what a scalar stored
  sometimes: true
  reason: *unordered
- file: memory-model/one-program.yaml
  title: A store waits for the loads before it
  sometimes: true
  reason: *unordered
- file: memory-model/one-program.yaml
  title: The later of two stores wins
  sometimes: true
  reason: *unordered
- file: memory-model/one-program.yaml
  title: Each iteration reads what the one before stored
  sometimes: true
  reason: *unordered
- file: memory-model/one-program.yaml
  title: A store under a condition is ordered with the load after it
  sometimes: true
  reason: *unordered
- file: memory-model/overlap.yaml
  title: A loop updates one tile in place, through two arguments
  sometimes: true
  reason: *unordered
- file: memory-model/overlap.yaml
  title: Each row is made from an earlier row of the same array, or from itself
  sometimes: true
  reason: *unordered
- file: memory-model/overlap.yaml
  title: An iteration loads, through another argument, what it has just stored
  sometimes: true
  reason: *unordered
- file: memory-model/overlap.yaml
  title: Arguments of different types overlap
  sometimes: true
  reason: *unordered
- file: memory-model/overlap.yaml
  title: A dot's operand is stored through another argument by the iteration before
  sometimes: true
  reason: *unordered
- file: memory-model/overlap.yaml
  title: A dot's operand is stored before the loop, and its result loaded after, through other arguments
  sometimes: true
  reason: *unordered
- file: memory-model/overlap.yaml
  title: A pointer from a table overlaps an argument
  sometimes: true
  reason: *unordered
- file: optimisations/around-dots.yaml
  title: A loop of dots adds atomically, beside its operands or to the next of them
  sometimes: true
  reason: *unordered
- file: optimisations/threads.yaml
  title: A tile is copied between two views of one array, or two halves of it
  sometimes: true
  reason: *unordered
- file: optimisations/schedules.yaml
  title: A loop of dots runs on a condition that the program then changes
  sometimes: true
  reason: *unordered
- file: memory-model/sliding.yaml
  title: A window that slides over its own updates
  sometimes: true
  reason: *unordered
- file: memory-model/sliding.yaml
  title: An operand is overwritten between its load and its dot
  sometimes: true
  reason: *unordered
- file: optimisations/schedules.yaml
  title: A dot's operands were stored before the loop, and its result is loaded after
  sometimes: true
  reason: *unordered
- file: memory-model/one-program.yaml
  title: A dot loop reads the tile that it stored one iteration before
  sometimes: true
  reason: &pipelined >-
    A pipelined load is issued before the store that it depends on.
- file: memory-model/one-program.yaml
  title: A flattened, unrolled and pipelined loop loads what it has just stored
  sometimes: true
  reason: *pipelined
- file: optimisations/schedules.yaml
  title: A dot's operand was stored by the iteration before
  sometimes: true
  reason: *pipelined
- file: kernels/chains.yaml
  title: A recurrence whose steps are two views of one array
  sometimes: true
  reason: >-
    Nothing orders a step's load after the store of the step before, which went through another argument.

# Faults of its compiler.
- file: memory/alignment.yaml
  title: Indices that only look contiguous
  reason: &remainder >-
    The remainder of consecutive negative numbers is taken to be contiguous, so a wide load reads the wrong
    elements.
- file: optimisations/threads.yaml
  title: Divided indices that are positive, negative or wrapped
  where: first != 0
  reason: *remainder
- file: memory/load-store.yaml
  title: Other is cast to the element type
  where: dtype in (int8, int16) and n == 48
  reason: >-
    A negative `other` is sign-extended when it is packed into a 32-bit register, which turns its neighbours into
    -1.
- file: dot/products.yaml
  title: The old accumulator is still there after a dot
  where: steps == 3
  reason: >-
    `before = acc` is not carried by the loop, because both names hold the same value when the loop starts.
- file: casts/numbers.yaml
  title: Every fp8 value widens exactly
  where: dtype == float8_e5m2
  reason: >-
    The infinities and NaNs of float8e5 become finite numbers in bf16.
- file: sorting/sorting.yaml
  title: Gathering along each axis
  where: X == (8, 2) and num_warps == 8
  reason: >-
    An internal assertion fails while the layout of the gather is chosen.
- file: optimisations/boxes.yaml
  title: A loop whose step is known only at run time, and may be negative
  where: step < 0
  reason: >-
    A runtime step is assumed to be positive, so a loop that counts down never runs.

- file: memory/hints.yaml
  title: A promise in code that does not run says nothing of the code that does
  reason: >-
    A hint is attached to the op that made its operand, so it holds for every use of that value.
- file: kernels/routing.yaml
  title: A dot's columns are gathered, with hints in the branch for tables that are in runs
  reason: >-
    A hint is attached to the op that made its operand, so it holds for every use of that value.
- file: launch/identity.yaml
  title: Constants that compare equal may mean different code
  reason: >-
    A constant that equals an earlier one, or has its name, gets the earlier one's code.
- file: launch/identity.yaml
  title: Classes of one name, with different helpers
  reason: >-
    A constant that equals an earlier one, or has its name, gets the earlier one's code.
- file: debugging/debugging.yaml
  title: An assertion in a function of elements fails
  where: HOW == "reduce"
  reason: >-
    The reduction becomes a `redux` instruction, which leaves the assertion out.
- file: debugging/debugging.yaml
  title: An assertion in a function of elements fails
  where: HOW == "map"
  reason: >-
    An assertion in the function of `map_elementwise` is refused, as if it were a store.
- file: debugging/debugging.yaml
  title: An assertion in a function of elements holds where it is reached
  reason: >-
    `map_elementwise` refuses an assertion, and a reduction or a scan refuses one under an `if`.
- file: optimisations/cpu-loops.yaml
  title: Carried tiles swap, and one is read transposed while it is replaced
  where: N == 4 and steps != 1
  reason: >-
    Compiling hangs, in the passes that make its GPU dialect.

# What a later release added.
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
  versions: '<3.7'
  reason: >-
    A descriptor has no `round_f32_to_tf32`.
- file: constants/aggregates.yaml
  title: An aggregate has fields, defaults, a base and methods
  versions: '<3.8'
  reason: >-
    There is no `triton.aggregate`.
- file: constants/aggregates.yaml
  title: An aggregate defines operators
  versions: '<3.9'
  reason: >-
    There is no `triton.aggregate` before 3.8, and 3.8 does not call an aggregate's operators as jit functions.
- file: constants/aggregates.yaml
  title: An aggregate defines and, or and not
  versions: '<3.9'
  reason: >-
    There is no `triton.aggregate` before 3.8, and 3.8 does not call an aggregate's operators as jit functions.
- file: constants/syntax.yaml
  title: A bare annotation makes the next assignment a constant
  versions: '<3.8'
  reason: >-
    A Python tuple that is passed as a constant cannot be unpacked.
- file: constants/syntax.yaml
  title: A chain of comparisons
  versions: '<3.9'
  reason: >-
    A chain of comparisons is refused.
- file: constants/syntax.yaml
  title: An assignment inside an expression
  versions: '<3.8'
  reason: >-
    `:=` is refused.
- file: constants/tuples.yaml
  title: A comprehension filters and unpacks
  versions: '<3.9'
  reason: >-
    A comprehension cannot unpack its items.
- file: debugging/debugging.yaml
  title: Expecting zeros changes no value
  versions: '<3.8'
  reason: >-
    There is no `tl.expect_zero`.
- file: debugging/debugging.yaml
  title: An expected zero is not one
  versions: '<3.8'
  reason: >-
    There is no `tl.expect_zero`.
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
- file: functions/calls.yaml
  title: A function takes any number of arguments
  versions: '<3.8'
  reason: >-
    3.6 cannot call a function that has `*args`, and 3.7 does not bind one that gets no argument.
- file: launch/arguments.yaml
  title: A kernel takes any number of arguments
  versions: '<3.8'
  reason: >-
    A `*args` parameter that gets no argument is not bound.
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
  versions: '<3.8'
  reason: >-
    A Python tuple that is passed as a constant cannot be unpacked.
- file: types/releases.yaml
  title: A returned constant is the size of a tile
  versions: '<3.7'
  reason: >-
    What a function returns is made a tensor, and None cannot be.
- file: types/releases.yaml
  title: A running maximum keeps its narrow type
  where: dtype == bfloat16
  versions: '<3.9'
  reason: >-
    The maximum of bf16 is fp32, so the loop's variable changes its type.
- file: types/types.yaml
  title: A constant is made a tensor on request
  versions: '<3.7'
  reason: >-
    There is no `tl.to_tensor`.

# Where Triton 3.6.0 on an H100 differs from the spec. The format is in docs/conformance.md.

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

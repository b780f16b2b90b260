title: Tuples are built, unpacked, indexed and sliced
covers: [tuple.values]
kernel: |
  @triton.jit
  def kernel(out, n):
      i = tl.arange(0, 4)
      items = (i, (n, 0.5), i * i)
      first, inner, last = items
      count, half = inner
      longer = items[1] + (n + 4,)
      doubled = [item * 2 for item in items[::2]]
      tl.static_assert(len(longer) == 3 and isinstance(items, tl.tuple))
      tl.static_assert(isinstance(items.type, tl.tuple_type))
      tl.store(out + i, first + count * half + last)
      tl.store(out + 4 + i, items[-1] + items[1][0] + longer[2])
      tl.store(out + 8 + i, doubled[0] + doubled[1])
inputs:
  n: 3
  i: np.arange(4)
outputs:
  out: {expect: "np.stack([i + 1.5 + i * i, i * i + 10, 2 * i + 2 * i * i])", dtype: float32}
---
title: A tuple is carried through a loop and a branch
covers: [tuple.values, loop.carried]
kernel: |
  @triton.jit
  def kernel(out, n):
      i = tl.arange(0, 4)
      state = (i, 0)
      for step in range(n):
          if step % 2 == 0:
              state = (state[0] * 2, state[1] + step)
      tl.store(out + i, state[0] + state[1])
inputs: {n: 5}
outputs:
  out: {expect: np.arange(4) * 8 + 6, dtype: int32}
---
title: A tuple takes no runtime index
covers: [tuple.values]
kernel: |
  @triton.jit
  def kernel():
      (1, 2)[tl.program_id(0)]
error: {phase: compile, kind: type}
---
title: Unpacking needs enough values
covers: [tuple.values]
kernel: |
  @triton.jit
  def kernel():
      a, b, c = tl.program_id(0), 2
error: {phase: compile}
---
title: A named tuple has fields
covers: [tuple.named]
kernel: |
  from typing import NamedTuple

  class View(NamedTuple):
      pointer: object
      stride: object

  @triton.jit
  def read(view, i):
      return tl.load(view.pointer + i * view.stride)

  @triton.jit
  def kernel(x, out, stride):
      i = tl.arange(0, 8)
      view = View(x, stride)
      tl.store(out + i, read(view, i) + view[1])
inputs:
  x: {shape: [24], dtype: int32}
  stride: 3
outputs:
  out: {expect: "x[::3] + 3"}
---
title: A comprehension filters and unpacks
covers: [tuple.comprehension]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(0, 4)
      large = [x for x in (10, 30, 20, 40) if x > 15 if x != 20]
      scaled = [x * y for x, (y, on) in ((i, (6, True)), (i, (7, False)), (5, (8, True))) if on]
      tl.static_assert(len(large) == 2 and len(scaled) == 2)
      tl.store(out + i, large[0] + large[1] + scaled[0] + scaled[1])
outputs:
  out: {expect: np.arange(4) * 6 + 110, dtype: int32}
---
title: The variables of a comprehension are its own
covers: [tuple.comprehension]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out, x):
      items = [x + 1 for x in (x, 20)]
      tl.store(out, x * 100 + items[0] + items[1])
inputs: {x: 3}
outputs:
  out: {expect: [325], dtype: int32}
---
title: The length of a comprehension is known at compile time
covers: [tuple.comprehension]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(n, WHAT: tl.constexpr):
      if WHAT == "filter":
          [x for x in (1, 2) if x < n]
      else:
          [x for x in range(n)]
constexpr: {WHAT: [filter, bound]}
inputs: {n: 3}
error: {phase: compile, kind: type, match: must be known at compile time}
---
title: Comprehensions go through ranges and pairs
covers: [tuple.iteration]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out):
      items = (
          [30 + 10 * x for x in range(2)]
          + [x * 10 + y for x in tl.static_range(3, 0, -1) for y in range(x) if y not in (0, 7)]
          + tuple(k * x for k, x in enumerate(reversed((4, 5)), 1))
          + [a - b for a, b in zip((9, 8, 7), range(2))]
      )
      for k, item in enumerate(items):
          tl.store(out + k, item)
outputs:
  out: {expect: [30, 40, 31, 32, 21, 5, 8, 9, 7], dtype: int32}
---
title: A loop over a tuple, inside a runtime loop
covers: [tuple.iteration, loop.break]
requires: [extension]
kernel: |
  @triton.jit
  def kernel(out, n):
      i = tl.arange(0, 4)
      total = last = i * 0
      first, *middle, end = i, i + 1, i + 2, i + 3
      for step in range(n):
          for weight, last in ((1, first), (10, middle[1]), (100, end)):
              if weight > 5 * step:
                  break
              total += weight * last
      tl.store(out + i, total + 1000 * last)
inputs: {n: 3, i: np.arange(4)}
outputs:
  out: {expect: 2 * i + 10 * (i + 2) + 1000 * (i + 3), dtype: int32}
---
title: A named tuple holds a function and its arguments
covers: [tuple.named, call.values]
kernel: |
  from typing import NamedTuple

  class Closure(NamedTuple):
      fn: object
      captured: object

  @triton.jit
  def affine(v, bias, scale):
      return v * scale + tl.load(bias)

  @triton.jit
  def apply(closure, v):
      return closure.fn(v, *closure.captured)

  @triton.jit
  def kernel(x, out, given):
      i = tl.arange(0, 8)
      v = given.fn(tl.load(x + i), *given.captured)
      tl.store(out + i, apply(Closure(affine, (x, 2)), apply(given, v)))

  def twice(x, bias, out):
      kernel[(1,)](x, out, Closure(affine, (bias, 3)))
call: twice
inputs:
  x: {shape: [8], dtype: int32}
  bias: np.array([5], int32)
outputs:
  out: {expect: "((x * 3 + 5) * 3 + 5) * 2 + x[0]", dtype: int32}

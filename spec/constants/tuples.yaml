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

title: A lock protects a tile
covers: [order.programs, order.progress, order.fences, atomic.cas]
kernel: |
  @triton.jit
  def kernel(x, total, lock, N: tl.constexpr):
      i = tl.arange(0, N)
      mine = tl.load(x + tl.program_id(0) * N + i)
      while tl.atomic_cas(lock, 0, 1) == 1:
          pass
      tl.store(total + i, tl.load(total + i) + mine)
      tl.debug_barrier()
      tl.atomic_xchg(lock, 0)
constexpr:
  N: [4, 512]
grid: [12]
inputs:
  x: {shape: [12, N], dtype: int32}
  total: np.zeros(N, int32)
  lock: np.zeros(1, int32)
outputs:
  total:
    expect: x.sum(0, dtype=int32)
  lock: {expect: lock}
---
title: The last program to arrive sees every partial result
covers: [order.programs, atomic.order]
kernel: |
  @triton.jit
  def kernel(x, partial, arrived, out):
      tl.store(partial + tl.program_id(0), tl.sum(tl.load(x + tl.program_id(0) * 128 + tl.arange(0, 128))))
      tl.debug_barrier()
      if tl.atomic_add(arrived, 1, sem="acq_rel") == 15:
          tl.store(out, tl.sum(tl.load(partial + tl.arange(0, 16))))
grid: [16]
inputs:
  x: {shape: [16, 128], dtype: int32}
  arrived: np.zeros(1, int32)
outputs:
  partial:
    expect: x.sum(1, dtype=int32)
  arrived: {expect: arrived + 16}
  out:
    expect: np.array([x.sum()], int32)
---
title: Programs pass a running total along in the order of their tickets
covers: [order.programs, order.progress, atomic.order]
kernel: |
  @triton.jit
  def kernel(x, out, state):
      ticket = tl.atomic_add(state, 1, sem="relaxed")
      while tl.atomic_add(state + 1, 0, sem="acquire") != ticket:
          pass
      at = ticket * 64 + tl.arange(0, 64)
      tl.store(out + at, tl.load(x + at) + tl.load(out + at - 64, mask=ticket > 0, other=0))
      tl.debug_barrier()
      tl.atomic_add(state + 1, 1, sem="release")
grid: [6]
inputs:
  x: {shape: [6, 64], dtype: int32}
  state: np.zeros(2, int32)
outputs:
  out:
    expect: x.cumsum(0, dtype=int32)
  state: {expect: state + 6}
---
title: A volatile load sees a flag change
covers: [order.volatile, order.progress]
# Two programs are resident together on any GPU, so either may wait for the other.
kernel: |
  @triton.jit
  def kernel(flag, out, WAITER: tl.constexpr):
      if tl.program_id(0) == WAITER:
          while tl.load(flag, volatile=True) == 0:
              pass
          tl.store(out, tl.load(flag, volatile=True))
      else:
          tl.atomic_xchg(flag, 7)
constexpr:
  WAITER: [0, 1]
grid: [2]
inputs:
  flag: np.zeros(1, int32)
outputs:
  flag: {expect: flag + 7}
  out:
    expect: np.array([7], int32)
---
title: Programs may all store the same value
covers: [order.race]
kernel: |
  @triton.jit
  def kernel(out):
      i = tl.arange(0, 64)
      tl.store(out + i, i)
grid: [20]
outputs:
  out:
    expect: np.arange(64, dtype=int32)
---
title: Waiting for a lock that nobody frees is a deadlock
covers: [order.progress]
requires: [checked-memory]
kernel: |
  @triton.jit
  def kernel(lock):
      while tl.atomic_cas(lock, 0, 1) == 1:
          pass
grid: [2]
inputs:
  lock: np.zeros(1, int32)
error: {phase: run, kind: deadlock}
---
title: A pipelined dot loop keeps its loads below a grid dependency
covers: [order.fences, cuda.dependency]
kernel: |
  @triton.jit
  def kernel(a, alias, b, out, steps):
      tile = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
      acc = tl.zeros([32, 32], tl.float32)
      for step in tl.range(steps, num_stages=2):
          # This store stands in for the earlier kernel that is still filling the operand.
          tl.store(a + step * 1024 + tile, 1.0)
          tl.debug_barrier()
          tl.extra.cuda.gdc_wait()
          acc += tl.dot(tl.load(alias + step * 1024 + tile), tl.load(b + tile))
      tl.store(out + tile, acc)
inputs:
  steps: 3
  a: np.zeros((3, 32, 32), float16)
  alias: a[:]
  b: rng.integers(1, 4, (32, 32)).astype(float16)
outputs:
  a: {expect: a + 1}
  out:
    expect: np.full((32, 32), 3) @ f64(b)
    dtype: float32
---
title: Programs that store different values to one place race
covers: [order.race]
checks: [races]
kernel: |
  @triton.jit
  def kernel(out):
      tl.store(out, tl.program_id(0))
grid: [2]
inputs:
  out: {shape: [1], dtype: int32}
error: {phase: run, kind: race}

# Values are small integers, so every order of summation gives the same bits.
title: A state that vectors update, and that is summed along each axis at every step
covers: [optimise.patches, optimise.split-reductions]
kernel: |
  @triton.jit
  def kernel(keys, values, start, by_row, by_column, end, n, K: tl.constexpr, V: tl.constexpr):
      k, v = tl.arange(0, K), tl.arange(0, V)
      state = tl.load(start + k[:, None] * V + v[None, :])
      for step in range(n):
          key, value = tl.load(keys + step * K + k), tl.load(values + step * V + v)
          state += key[:, None] * value[None, :]
          tl.store(by_row + step * K + k, tl.sum(state * value[None, :], 1))
          tl.store(by_column + step * V + v, tl.sum(state * key[:, None], 0))
      tl.store(end + k[:, None] * V + v[None, :], state)
params: {n: 3}
constexpr: {K: [2, 64], V: [8, 128]}
inputs:
  keys: rng.integers(1, 4, (n, K, 1)).astype(float32)
  values: rng.integers(1, 4, (n, 1, V)).astype(float32)
  start: rng.integers(0, 9, (K, V)).astype(float32)
  states: start + (keys * values).cumsum(0)
outputs:
  by_row: {expect: (states * values).sum(2)}
  by_column: {expect: (states * keys).sum(1)}
  end: {expect: "states[-1]"}
---
title: Each row's largest element and its place, stored or spread back over the row
covers: [optimise.split-reductions]
kernel: |
  @triton.jit
  def kernel(x, places, out, SPREAD: tl.constexpr):
      i, j = tl.arange(0, 64), tl.arange(0, 64)
      tile = tl.load(x + i[:, None] * 64 + j[None, :])
      peak, place = tl.max(tile, 1, return_indices=True)
      tl.store(places + i, place)
      tl.store(out + i, tl.min(peak[:, None] - tile, 1) + peak if SPREAD else peak)
constexpr: {SPREAD: [false, true]}
inputs:
  x: rng.integers(1, 30, (64, 64)).astype(float32)
outputs:
  places: {expect: x.argmax(1).astype(int32)}
  out: {expect: x.max(1)}
---
title: Totals of reductions over no iteration or several, which the loop may also read
covers: [optimise.late-reductions]
kernel: |
  @triton.jit
  def kernel(x, seen, sums, peaks, n, READS: tl.constexpr):
      i, j = tl.arange(0, 4), tl.arange(0, 128)
      total, peak = (i + 1).to(x.dtype.element_ty), (3 * i).to(x.dtype.element_ty)
      for step in range(n):
          tile = tl.load(x + (step * 4 + i[:, None]) * 128 + j[None, :])
          total += tl.sum(tile, 1)
          peak = tl.maximum(peak, tl.max(tile, 1))
          if READS:
              tl.store(seen + step * 4 + i, total)
      tl.store(sums + i, total)
      tl.store(peaks + i, peak)
params: {n: [0, 5], dtype: [float32, int32]}
constexpr: {READS: [false, true]}
inputs:
  x: rng.integers(0, 8, (5, 4, 128)).astype(dtype)
  first: np.arange(1, 5)
outputs:
  seen: {expect: (first + x.sum(2).cumsum(0)).astype(dtype), mask: "np.arange(5)[:, None] < n * READS"}
  sums: {expect: "(first + x[:n].sum((0, 2))).astype(dtype)"}
  peaks: {expect: "np.maximum(3 * np.arange(4), x[:n].max((0, 2), initial=0)).astype(dtype)"}
---
title: A barrier between a store and its reversed load, with an atomic in the kernel or without
covers: [optimise.drop-barriers, order.barrier]
kernel: |
  @triton.jit
  def kernel(x, count, out, ATOMIC: tl.constexpr):
      i = tl.arange(0, 1024)
      tl.store(x + i, i)
      tl.debug_barrier()
      tl.store(out + i, tl.load(x + 1023 - i))
      if ATOMIC:
          tl.atomic_add(count, 1, sem="relaxed")
constexpr: {ATOMIC: [false, true]}
inputs:
  x: np.zeros(1024, int32)
  count: np.zeros(1, int32)
outputs:
  x: {expect: "np.arange(1024, dtype=int32)"}
  count: {expect: "np.array([ATOMIC], int32)"}
  out: {expect: "np.arange(1024, dtype=int32)[::-1].copy()"}
---
title: A count under a mask and a scale for each group, whose ends are aligned or not
covers: [optimise.repeats]
kernel: |
  @triton.jit
  def kernel(x, scales, counts, totals, n, GROUP: tl.constexpr):
      i = tl.arange(0, 1024)
      count, total = tl.zeros([1024], tl.float32), tl.zeros([1024], tl.float32)
      for first in range(0, n, 1024):
          inside = first + i < n
          scale = tl.load(scales + first + i // GROUP, mask=inside, other=0.0)
          total += tl.load(x + first + i, mask=inside, other=0.0) * scale
          count = tl.where(inside, count + 1, count)
      tl.store(counts + i, count)
      tl.store(totals + i, total)
params: {n: [2064, 2066]}
constexpr: {GROUP: [2, 3, 32]}
inputs:
  x: rng.integers(1, 9, (3, 1024)).astype(float32)
  scales: rng.integers(1, 9, (3, 1024)).astype(float32)
  inside: np.arange(3072).reshape(3, 1024) < n
outputs:
  counts: {expect: inside.sum(0), dtype: float32}
  totals: {expect: "(inside * x * scales[:, np.arange(1024) // GROUP]).sum(0)"}

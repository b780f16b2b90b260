title: Each integer update returns the old value
covers: [atomic.update, atomic.types]
kernel: |
  @triton.jit
  def kernel(x, y, old):
      i = tl.arange(0, 32)
      value = tl.load(y + i)
      tl.store(old + i, tl.atomic_add(x + i, value))
      tl.store(old + 32 + i, tl.atomic_max(x + 32 + i, value))
      tl.store(old + 64 + i, tl.atomic_min(x + 64 + i, value))
      tl.store(old + 96 + i, tl.atomic_and(x + 96 + i, value))
      tl.store(old + 128 + i, tl.atomic_or(x + 128 + i, value))
      tl.store(old + 160 + i, tl.atomic_xor(x + 160 + i, value))
      tl.store(old + 192 + i, (x + 192 + i).atomic_xchg(value))
params:
  dtype: [int32, uint32, int64, uint64]
inputs:
  a: edge_values(dtype)
  x: np.tile(a, (7, 1))
  y: rng.permutation(a)
outputs:
  x: {expect: "np.stack([a + y, np.maximum(a, y), np.minimum(a, y), a & y, a | y, a ^ y, y])"}
  old: {expect: x}
---
title: A float add is rounded to the element type
covers: [atomic.update, atomic.types]
kernel: |
  @triton.jit
  def kernel(x, y, old, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(old + i, tl.atomic_add(x + i, tl.load(y + i)))
params:
  dtype: [float16, bfloat16, float32, float64]
constexpr:
  N: [4, 1024]
inputs:
  x: {shape: [N], dtype: dtype}
  y: {shape: [N], dtype: float32}  # cast before it is added
outputs:
  x: {expect: x + y.astype(dtype)}
  old: {expect: x}
---
title: Each lane of each program acts exactly once
covers: [atomic.update, shape.layout]
kernel: |
  @triton.jit
  def kernel(counts, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.atomic_add(counts, 1)
      tl.atomic_add(counts + 1 + i * 0, 1)
      tl.atomic_add(counts + 2 + tl.zeros([2, N], tl.int32), i[None, :])
      tl.atomic_add(counts + 3, tl.sum(i))
constexpr:
  N: [1, 8, 512]
launch:
  num_warps: [1, 8]
grid: [5]
inputs:
  counts: np.zeros(4, int32)
outputs:
  counts: {expect: "5 * np.array([1, N, N * (N - 1), N * (N - 1) // 2])"}
---
title: Lanes that share an address get different tickets
covers: [atomic.update]
kernel: |
  @triton.jit
  def kernel(counter, tickets, N: tl.constexpr):
      i = tl.arange(0, N)
      tl.store(tickets + tl.program_id(0) * N + i, tl.atomic_add(counter + i * 0, 1))
constexpr:
  N: [2, 256]
grid: [3]
inputs:
  counter: np.zeros(1, int32)
outputs:
  counter: {expect: "[3 * N]"}
  tickets: {shape: [3 * N], dtype: int32, check: sorted(tickets) == list(range(3 * N))}
---
title: Every lane sees the result of a scalar atomic
covers: [atomic.update]
kernel: |
  @triton.jit
  def kernel(counter, out):
      i = tl.arange(0, 256)
      start = tl.atomic_add(counter, 256)
      tl.store(out + start + i, start + i)
grid: [4]
inputs:
  counter: np.zeros(1, int64)
outputs:
  counter: {expect: [1024]}
  out: {expect: np.arange(1024)}
---
title: Scattered sums
covers: [atomic.update, atomic.mask]
kernel: |
  @triton.jit
  def kernel(x, bins, sums, n):
      i = tl.program_id(0) * 128 + tl.arange(0, 128)
      tl.atomic_add(sums + tl.load(bins + i, mask=i < n, other=-10**6), tl.load(x + i, mask=i < n), mask=i < n)
params:
  dtype: [int32, float16, float32]
grid: [cdiv(n, 128)]
inputs:
  n: 300
  x: {value: "rng.integers(1, 8, n)", dtype: dtype}
  bins: rng.integers(0, 7, n).astype(int32)
  sums: np.ones(7, dtype)
outputs:
  sums: {expect: "1 + np.bincount(bins, x, 7)"}
---
title: A mask that changes between neighbours, and a scalar mask
covers: [atomic.mask]
kernel: |
  @triton.jit
  def kernel(x, total):
      i = tl.arange(0, 512)
      tl.atomic_add(x + i, 1, mask=i % 3 == 0)
      tl.atomic_add(total, 10, mask=tl.program_id(0) == 1)
params:
  dtype: [float16, bfloat16, float32, int64]
grid: [3]
inputs:
  x: np.ones(512, dtype)
  total: np.zeros(1, dtype)
outputs:
  x: {expect: 1 + 3 * (np.arange(512) % 3 == 0)}
  total: {expect: [10]}
---
title: Types that an update does not take
covers: [atomic.types]
kernel: |
  @triton.jit
  def kernel(x, OP: tl.constexpr):
      if OP == "add":
          tl.atomic_add(x, 1)
      else:
          tl.atomic_max(x, 1)
params:
  row: ["(int16, 'add')", "(float16, 'max')", "(bfloat16, 'max')"]
constexpr:
  OP: row[1]
inputs:
  x: {shape: [1], dtype: "row[0]"}
error: {phase: compile, kind: type}
---
title: Float extrema on every pair of edge values
covers: [atomic.float-extrema, atomic.types]
kernel: |
  @triton.jit
  def kernel(larger, smaller, swapped, y, old):
      i = tl.program_id(0) * 256 + tl.arange(0, 256)
      value = tl.load(y + i)
      tl.store(old + i, tl.atomic_max(larger + i, value))
      tl.atomic_min(smaller + i, value)
      tl.atomic_xchg(swapped + i, value)
params:
  dtype: [float32, float64]
grid: [4]
inputs:
  x: edge_values(dtype).repeat(32)
  y: np.tile(edge_values(dtype), 32)
  larger: x.copy()
  smaller: x.copy()
  swapped: x.copy()
  first: (x > y) | (x == y) & np.signbit(y) | np.isnan(x)  # this NaN is positive
outputs:
  larger: {expect: "np.where(first, x, y)"}
  smaller: {expect: "np.where(first, y, x)"}
  swapped: {expect: y}
  old: {expect: x}
---
title: Compare and swap compares bits
covers: [atomic.cas]
kernel: |
  @triton.jit
  def kernel(x, guesses, values, old):
      i = tl.arange(0, 32)
      tl.store(old + i, tl.atomic_cas(x + i, tl.load(guesses + i), tl.load(values + i)))
params:
  dtype: [int16, int32, uint64, float16, float32, float64]
inputs:
  x: edge_values(dtype)
  guesses: np.where(np.arange(32) % 3 == 1, x, -x)
  values: {value: 40 + np.arange(32), dtype: dtype}
  raw: f"u{dtype.itemsize}"
outputs:
  x: {expect: "np.where(x.view(raw) == guesses.view(raw), values, x)"}
  old: {expect: x}
---
title: Exactly one program wins a compare and swap
covers: [atomic.cas]
kernel: |
  @triton.jit
  def kernel(owner, won):
      pid = tl.program_id(0)
      tl.store(won + pid, tl.atomic_cas(owner, -1, pid) == -1)
grid: [20]
inputs:
  owner: np.array([-1], int32)
outputs:
  owner: {check: "0 <= owner[0] < 20"}
  won: {shape: [20], dtype: int32, check: "won == (np.arange(20) == owner[0])"}
---
title: Bytes have no compare and swap
covers: [atomic.cas]
kernel: |
  @triton.jit
  def kernel(x):
      tl.atomic_cas(x, tl.load(x), tl.load(x))
inputs:
  x: {shape: [1], dtype: int8}
error: {phase: compile, kind: type}
---
title: Every order and scope
covers: [atomic.order]
kernel: |
  @triton.jit
  def kernel(x, SEM: tl.constexpr):
      i = tl.arange(0, 64)
      tl.atomic_add(x + i, 1, sem=SEM, scope="gpu")
      tl.atomic_add(x + 64 + i, 1, sem=SEM, scope="sys")
      tl.atomic_add(x + 128 + tl.program_id(0) * 32 + i % 32, 1, sem=SEM, scope="cta")
params:
  dtype: [int32, float32]
constexpr:
  SEM: [acq_rel, acquire, release, relaxed]
grid: [2]
inputs:
  x: np.zeros(192, dtype)
outputs:
  x: {expect: 2}
---
title: An unknown order or scope is an error
covers: [atomic.order]
kernel: |
  @triton.jit
  def kernel(x, SEM: tl.constexpr, SCOPE: tl.constexpr):
      tl.atomic_add(x, 1, sem=SEM, scope=SCOPE)
constexpr:
  SEM: [seq_cst, relaxed]
  SCOPE: ("warp" if SEM == "relaxed" else "gpu")
inputs:
  x: {shape: [1], dtype: int32}
error: {phase: compile, kind: value}
---
title: A product is added atomically, and its old values are used
covers: [atomic.update, shape.layout]
kernel: |
  @triton.jit
  def kernel(a, total, old, N: tl.constexpr):
      at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
      tile = tl.load(a + at)
      tl.store(old + tl.arange(0, N), tl.sum(tl.atomic_add(total + at, tl.dot(tile, tile)).to(tl.float32), 1))
params:
  dtype: [float16, float32]
constexpr:
  N: [16, 64]
launch: {num_warps: 8}
inputs:
  a: {value: "rng.integers(0, 4, (N, N))", dtype: float16}
  total: {value: "rng.integers(1, 9, (N, N))", dtype: dtype}
outputs:
  total: {expect: total + f64(a) @ f64(a)}
  old: {expect: f64(total).sum(1), dtype: float32}
---
title: Half-precision neighbours at an odd address are added separately
covers: [atomic.update, memory.alignment]
kernel: |
  @triton.jit
  def kernel(x, n):
      i = tl.arange(0, 512)
      tl.atomic_add(x + 1 + i, 1, mask=i < n, sem="relaxed")
params:
  dtype: [float16, bfloat16]
grid: [4]
inputs:
  n: 496
  x: np.zeros(498, dtype)
outputs:
  x: {expect: "np.pad([4] * n, 1)"}
---
title: Atomic loads and stores copy any number
covers: [atomic.access]
kernel: |
  @triton.jit
  def kernel(x, out, n, SEM: tl.constexpr):
      i = tl.arange(0, 256)
      v = tl.atomic_load(x + i, mask=i < n, sem=SEM, scope="sys")
      tl.atomic_store(out + i, v, mask=i < n, sem=SEM)
      (out + n).atomic_store((x + n).atomic_load())
params: {dtype: [bool, int8, float16, float32, int64]}
constexpr: {SEM: [None, relaxed]}
where: SEM is None or dtype == float32
inputs:
  x: {shape: [256], dtype: dtype}
  n: 208
outputs:
  out: {expect: x, mask: np.arange(256) <= n}
---
title: A load does not release, nor a store acquire
covers: [atomic.access]
kernel: |
  @triton.jit
  def kernel(x, LOADS: tl.constexpr):
      if LOADS:
          tl.atomic_load(x, sem="release")
      else:
          tl.atomic_store(x, 1, sem="acq_rel")
constexpr: {LOADS: [true, false]}
inputs: {x: "np.zeros(1, int32)"}
error: {phase: compile, kind: value}
---
title: Each program waits for the flags of those before it
covers: [atomic.poll, atomic.access, order.programs]
checks: [races]
kernel: |
  @triton.jit
  def kernel(tickets, flags, rows, TILE: tl.constexpr):
      me, i = tl.atomic_add(tickets, 1), tl.arange(0, 128)
      row = i
      if me > 0:
          if TILE:
              tl.atomic_poll(flags + tl.minimum(tl.arange(0, 4), me - 1), 7)
          else:
              tl.atomic_poll(flags + me - 1, 7)
          row += tl.load(rows + (me - 1) * 128 + 127 - i) * 2
      tl.store(rows + me * 128 + i, row)
      tl.debug_barrier()
      tl.atomic_store(flags + me, 7)
params: {dtype: [int16, int64]}
constexpr: {TILE: [false, true]}
where: TILE == (dtype == int16)
grid: [3]
inputs:
  tickets: np.zeros(1, int32)
  flags: np.zeros(3, dtype)
  i: np.arange(128)
outputs:
  tickets: {expect: tickets + 3}
  flags: {expect: flags + 7}
  rows: {expect: "np.stack([i, 254 - i, 254 + 3 * i])", dtype: int32}
---
title: A poll gives up when its time is over
covers: [atomic.poll]
kernel: |
  @triton.jit
  def kernel(flags, seen, nanoseconds):
      i = tl.arange(0, 8)
      tl.store(seen + i, tl.atomic_poll(flags + i, i % 2, "relaxed", timeout_ns=nanoseconds))
params: {nanoseconds: [0, 20000]}
inputs:
  flags: np.array([0, 0, 1, 1, 0, 1, 2, 3], int32)
outputs:
  seen: {expect: flags == np.arange(8) % 2}
---
title: A poll that nothing answers is a deadlock
covers: [atomic.poll, order.progress]
requires: [deadlock-detection]
kernel: |
  @triton.jit
  def kernel(flag):
      tl.atomic_poll(flag, 1)
inputs: {flag: "np.zeros(1, int32)"}
error: {phase: run, kind: deadlock}
---
title: A poll takes wide integers, and no negative time
covers: [atomic.poll]
kernel: |
  @triton.jit
  def kernel(flag, TIME: tl.constexpr):
      tl.atomic_poll(flag, 0, timeout_ns=TIME)
params: {dtype: [int8, float32, int32]}
constexpr: {TIME: -1 if dtype == int32 else 0}
inputs: {flag: "np.zeros(1, dtype)"}
error: {phase: compile}
---
title: A relaxed poll orders nothing
covers: [atomic.poll, order.race]
checks: [races]
kernel: |
  @triton.jit
  def kernel(flag, data):
      if tl.program_id(0) == 0:
          tl.store(data, 5)
          tl.atomic_store(flag, 1)
      elif tl.atomic_poll(flag, 1, sem="relaxed"):
          tl.store(data + 1, tl.load(data))
grid: [2]
inputs: {flag: "np.zeros(1, int32)", data: "np.zeros(2, int32)"}
error: {phase: run, kind: race}

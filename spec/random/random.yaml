title: Philox's published test vectors
covers: [random.philox]
kernel: |
  @triton.jit
  def kernel(words, direct, seeded):
      row = words + 6 * tl.arange(0, 4)
      c0, c1, c2, c3 = tl.load(row), tl.load(row + 1), tl.load(row + 2), tl.load(row + 3)
      k0, k1 = tl.load(row + 4), tl.load(row + 5)
      from_key = tl.philox_impl(c0, c1, c2, c3, k0, k1)
      from_seed = tl.philox(k1.to(tl.uint64) << 32 | k0, c0, c1, c2, c3)
      for k in tl.static_range(4):
          tl.store(direct + 4 * tl.arange(0, 4) + k, from_key[k])
          tl.store(seeded + 4 * tl.arange(0, 4) + k, from_seed[k])
inputs:
  words: >-
    np.array([[0] * 6, [0xFFFFFFFF] * 6, [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0],
    [0] * 6], uint32)
outputs:
  direct:
    expect: >-
      [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8], [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
      [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1], [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]
    dtype: uint32
  seeded: {expect: direct}
---
title: Words and uniform values from seeds and offsets of each width
covers: [random.philox, random.randint, random.uniform]
kernel: |
  @triton.jit
  def kernel(offsets, words, uniform, seed, ROUNDS: tl.constexpr):
      i = tl.arange(0, 32)
      offset = tl.load(offsets + i)
      four_words, four_floats = tl.randint4x(seed, offset, ROUNDS), tl.rand4x(seed, offset, n_rounds=ROUNDS)
      for k in tl.static_range(4):
          tl.store(words + k * 32 + i, four_words[k])
          tl.store(uniform + k * 32 + i, four_floats[k])
params:
  row: [(0, int32, 10), (-1, uint32, 10), (2**40 + 5, int64, 10), (42, int32, 7)]
  seed: row[0]
constexpr:
  ROUNDS: row[2]
inputs:
  offsets: edge_values(row[1])
  wide: offsets.view(f"u{offsets.itemsize}").astype(object)
  key: "lambda n: ((seed + n * 0x9E3779B9) % 2**32, ((seed >> 32) + n * 0xBB67AE85) % 2**32)"
  mix: "lambda p, q, c, k: (q >> 32 ^ c[1] ^ k[0], q % 2**32, p >> 32 ^ c[3] ^ k[1], p % 2**32)"
  philox: "lambda c: [c := mix(0xD2511F53 * c[0], 0xCD9E8D57 * c[2], c, key(n)) for n in range(ROUNDS)][-1]"
outputs:
  words: {expect: "np.stack(philox((wide % 2**32, wide >> 32, wide * 0, wide * 0)))", dtype: uint32}
  uniform:
    expect: np.maximum(words.view(int32), ~words.view(int32)).astype(float32) * uint32(0x2FFFFFFF).view(float32)
---
title: Known values, for scalar offsets
covers: [random.randint, random.uniform]
kernel: |
  @triton.jit
  def kernel(word, out):
      zero = tl.program_id(0)
      tl.static_assert(tl.randint(0, zero).dtype == tl.uint32)
      tl.store(word, tl.randint(0, zero))
      tl.store(out + 0, tl.rand(0, zero))
      tl.store(out + 1, tl.rand(0, zero + 1))
      tl.store(out + 2, tl.rand(42, zero + 1))
      tl.store(out + 3, tl.rand(-1, zero))
outputs:
  word: {expect: [0x6627E8D5], dtype: uint32}
  out: {expect: [0.7980929, 0.05551759, 0.024562696, 0.895644], dtype: float32}
---
title: No word gives 1.0
covers: [random.uniform]
kernel: |
  @triton.jit
  def kernel(x, out):
      i = tl.arange(0, 4)
      tl.store(out + i, tl.uint_to_uniform_float(tl.load(x + i)))
inputs:
  x: np.array([0, 2**31 - 1, 2**31, 2**32 - 1], uint32)
outputs:
  out: {expect: [0, 1 - 2**-24, 1 - 2**-24, 0], dtype: float32}
---
title: Normal values come from pairs of uniform ones
covers: [random.normal]
kernel: |
  @triton.jit
  def kernel(uniform, normal, first, seed):
      i = tl.arange(0, 128)
      u, z = tl.rand4x(seed, i), tl.randn4x(seed, i)
      for k in tl.static_range(4):
          tl.store(uniform + k * 128 + i, u[k])
          tl.store(normal + k * 128 + i, z[k])
      tl.store(first + i, tl.randn(seed, i))
inputs:
  seed: 1234
  polar: "lambda u, v: np.sqrt(-2 * np.log(f64(u))) * np.exp(2j * np.pi * f64(v))"
outputs:
  uniform: {shape: [4, 128], dtype: float32, check: (uniform >= 0) & (uniform < 1)}
  normal:
    shape: [4, 128]
    dtype: float32
    check: abs(normal[::2] + 1j * normal[1::2] - polar(uniform[::2], uniform[1::2])) < 1e-5
  first: {shape: [128], dtype: float32, check: "abs(first - normal[0]) < 1e-5"}
---
title: A uniform zero gives a finite normal value
covers: [random.normal]
kernel: |
  @triton.jit
  def kernel(x, out):
      a, b = tl.pair_uniform_to_normal(tl.load(x), tl.load(x + 1))
      tl.store(out, a)
      tl.store(out + 1, b)
inputs:
  x: np.array([0, 0.125], float32)
outputs:
  out: {expect: "[np.sqrt(-np.log(1e-7))] * 2", dtype: float32, tolerance: {atol: 1e-5}}

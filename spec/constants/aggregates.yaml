title: An aggregate has fields, defaults, a base and methods
covers: [aggregate.fields, aggregate.replace]
kernel: |
  @triton.aggregate
  class Cursor:
      pointer: tl.tensor
      WIDTH: tl.constexpr = tl.constexpr(4)

      @triton.jit
      def read(self):
          return tl.load(self.pointer + tl.arange(0, self.WIDTH))

  @triton.aggregate
  class Strided(Cursor):
      STEP: tl.constexpr = tl.constexpr(8)

      @triton.jit
      def next(self):
          return tl.aggregate_replace(self, pointer=self.pointer + self.STEP)

  @triton.jit
  def kernel(x, out, n):
      cursor = Strided(x, STEP=5)
      total = Cursor(x + 1).read()
      for _ in range(n):
          cursor = cursor.next()
          total += cursor.read()
      tl.store(out + tl.arange(0, 4), total)
inputs:
  x: {shape: [16], dtype: int32}
  n: 2
outputs:
  out: {expect: "x[1:5] + x[5:9] + x[10:14]"}
---
title: An aggregate is given what its fields need
covers: [aggregate.fields, aggregate.replace]
kernel: |
  @triton.aggregate
  class Pair:
      a: tl.tensor
      b: tl.tensor

  @triton.jit
  def kernel(n, WHAT: tl.constexpr):
      if WHAT == "few":
          Pair(n)
      elif WHAT == "many":
          Pair(n, n, n)
      else:
          tl.aggregate_replace(Pair(n, n), c=n)
constexpr: {WHAT: [few, many, unknown]}
inputs: {n: 3}
error: {phase: compile, kind: type}
---
title: An aggregate defines operators
covers: [aggregate.operators]
kernel: |
  @triton.aggregate
  class Complex:
      re: tl.tensor
      im: tl.tensor

      @triton.jit
      def __mul__(self, other):
          re = self.re * other.re - self.im * other.im
          return Complex(re, self.re * other.im + self.im * other.re)

      @triton.jit
      def __radd__(self, real):
          return Complex(self.re + real, self.im)

      @triton.jit
      def __neg__(self):
          return Complex(-self.re, -self.im)

      @triton.jit
      def __lt__(self, real):
          return self.re < real

      @triton.jit
      def __getitem__(self, PART: tl.constexpr):
          return (self.re, self.im)[PART]

  @triton.jit
  def kernel(x, y, re, im, below):
      i = tl.arange(0, 8)
      z = Complex(tl.load(x + i), tl.load(y + i))
      w = i + -z
      w *= z
      tl.store(re + i, w[0])
      tl.store(im + i, w[1])
      tl.store(below + i, 3 > w)
inputs:
  x: {shape: [8], dtype: int32}
  y: {shape: [8], dtype: int32}
  i: np.arange(8)
outputs:
  re: {expect: (i - x) * x + y * y, dtype: int32}
  im: {expect: (i - x) * y - y * x, dtype: int32}
  below: {expect: (i - x) * x + y * y < 3}
---
title: An aggregate defines and, or and not
covers: [aggregate.operators]
kernel: |
  @triton.aggregate
  class Bits:
      word: tl.tensor

      @triton.jit
      def logical_and(self, other):
          return Bits(self.word & other.word)

      @triton.jit
      def logical_or(self, other):
          return Bits(self.word | other.word)

      @triton.jit
      def __not__(self):
          return Bits(~self.word)

  @triton.jit
  def kernel(out, a, b, c):
      tl.store(out, (Bits(a) and not Bits(b) or Bits(c)).word)
inputs: {a: 14, b: 6, c: 3}
outputs:
  out: {expect: [11], dtype: int32}

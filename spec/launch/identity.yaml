title: Constants that compare equal may mean different code
covers: [launch.constants]
kernel: |
  @triton.jit
  def append(out, count, VALUE: tl.constexpr):
      tl.store(out + tl.atomic_add(count, 1), VALUE)

  def host(out, count):
      for value in (0.0, -0.0, 0, -0.0):
          append[(1,)](out, count, value)
call: host
inputs:
  out: {shape: [4], dtype: float32}
  count: {shape: [1], dtype: int32, value: 0}
outputs:
  out: {expect: "[0.0, -0.0, 0.0, -0.0]"}
  count: {expect: "[4]"}
---
title: Classes of one name, with different helpers
covers: [launch.constants]
kernel: |
  def adding(amount):
      AMOUNT = tl.constexpr(amount)

      class Step:
          @staticmethod
          @triton.jit
          def apply(x):
              return x + AMOUNT

      return Step

  @triton.jit
  def update(x, STEP: tl.constexpr):
      tl.store(x, STEP.apply(tl.load(x)))

  def host(x):
      for amount in (1, 10, 100):
          update[(1,)](x, adding(amount))
call: host
inputs:
  x: {shape: [1], dtype: int32}
outputs:
  x: {expect: x + 111}
---
title: Records and arrays as constants
covers: [launch.constants]
requires: [extension]
kernel: |
  import collections, dataclasses, types
  import numpy as np

  @triton.jit
  def update(x, RECORD: tl.constexpr):
      tl.store(x, tl.load(x) + int(RECORD.amount))

  def host(x, kind):
      make = {
          "named": collections.namedtuple("Record", "amount"),
          "data": dataclasses.make_dataclass("Record", ["amount"]),
          "array": lambda amount: types.SimpleNamespace(amount=np.array(amount)),
      }[kind]
      for amount in (1, 10, 100):
          update[(1,)](x, make(amount))
call: host
params:
  kind: [named, data, array]
inputs:
  x: {shape: [1], dtype: int32}
outputs:
  x: {expect: x + 111}
---
title: A launch sees what has changed since the one before
covers: [launch.current]
requires: [extension]
kernel: |
  import types

  GLOBAL, ROW, module, plain = tl.constexpr(0), tl.constexpr([0]), types.ModuleType("module"), 0

  @triton.constexpr_function
  def computed():
      return plain

  @triton.jit
  def update(x, OBJECT: tl.constexpr):
      tl.store(x, tl.load(x) + GLOBAL + ROW[0] + getattr(module, "n") + computed() + OBJECT.n)

  def host(x, changed):
      held = types.SimpleNamespace(n=0)
      module.n = 0
      change = {
          "rebound": lambda n: globals().update(GLOBAL=tl.constexpr(n)),
          "value": lambda n: setattr(GLOBAL, "value", n),
          "item": lambda n: ROW.value.__setitem__(0, n),
          "module": lambda n: setattr(module, "n", n),
          "function": lambda n: globals().update(plain=n),
          "object": lambda n: setattr(held, "n", n),
      }[changed]
      for amount in (1, 1, 1, 10, 100, 0):
          change(amount)
          update[(1,)](x, held)
call: host
params:
  changed: [rebound, value, item, module, function, object]
inputs:
  x: {shape: [1], dtype: int32}
outputs:
  x: {expect: x + 113}

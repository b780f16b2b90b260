"""Turns the Python source of a jit function into tile IR. `build.py` is the way in."""

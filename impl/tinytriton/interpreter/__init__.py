"""Runs tile IR with NumPy, many programs per NumPy call. `run.interpret` is the way in."""

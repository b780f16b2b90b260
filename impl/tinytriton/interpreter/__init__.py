"""Runs tile IR with NumPy, many programs per NumPy call. `run.interpret` is the way in."""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)

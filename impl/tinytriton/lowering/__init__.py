"""Turns tiles with layouts into thread IR, and places shared memory and barriers."""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)

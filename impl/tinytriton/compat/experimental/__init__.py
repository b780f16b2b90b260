"""Holds Gluon, Triton's lower-level language."""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)

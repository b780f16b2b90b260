"""Host helpers, under the names that code written for Triton imports."""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)

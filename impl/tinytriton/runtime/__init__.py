"""From a call to a running kernel.

`jit` and `binder` take the call; `arguments`, `specialisation` and `variants` say which code it
needs; `compiled` finds that code in `cache`, or has `compiling` make it; and `launch` hands it to
one of the `backends`, in `cpu` or `cuda`.
"""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)

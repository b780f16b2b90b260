"""The cuda backend, through cuda-bindings alone."""

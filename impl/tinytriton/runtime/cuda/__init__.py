"""The cuda backend, through cuda-python alone."""

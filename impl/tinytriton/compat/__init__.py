"""All that exists only to look like Triton, to fit PyTorch's internals, or to serve an old path."""

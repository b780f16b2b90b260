"""Random kernels, run on several backends and compared with the interpreter."""

# Where Triton 3.6.0 on an H100 differs from the spec. The format is in docs/conformance.md.

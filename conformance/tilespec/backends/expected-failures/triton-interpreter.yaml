# Where Triton 3.6.0's interpreter differs from the spec. The format is in docs/conformance.md.

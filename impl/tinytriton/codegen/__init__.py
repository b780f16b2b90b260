"""Turns thread IR into LLVM IR, then PTX, then a cubin."""

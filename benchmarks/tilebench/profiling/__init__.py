"""`tilebench profile`: the kernels of any script, under each compiler in turn."""

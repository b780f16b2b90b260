"""`tilebench ptx-diff`: where two revisions of the compiler generate different code."""

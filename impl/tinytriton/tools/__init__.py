"""Host helpers, under the names that code written for Triton imports."""

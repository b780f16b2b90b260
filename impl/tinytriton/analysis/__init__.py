"""Facts about tile IR: ranges, alignment, effects, overlaps and slices."""

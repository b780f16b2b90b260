"""Linear layouts, which say where each element of a tile lives, and the pass that chooses them."""

"""Each module looks for one kind of waste, and says what the launch would be like without it."""

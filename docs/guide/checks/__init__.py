"""Each step's checks. `learn.py check` runs its `check_` functions in order."""

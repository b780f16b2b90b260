"""The course's compiler. `compiler.py` lists its stages in order."""

"""The one error that tilebench shows without a traceback."""


class BenchError(Exception):
    """The command cannot run, for a reason that the user can mend."""

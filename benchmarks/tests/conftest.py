import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))  # workers import the fake GPU by name too


@pytest.fixture
def nights(tmp_path):
    from synthetic import Nights

    return Nights(tmp_path)


@pytest.fixture
def tilebench(monkeypatch, capsys):
    from tilebench import cli

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["tilebench", *map(str, arguments)])
        monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return call

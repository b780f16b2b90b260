import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))  # workers import the fake GPU by name too


@pytest.fixture
def nights(tmp_path):
    from synthetic import Nights

    return Nights(tmp_path)

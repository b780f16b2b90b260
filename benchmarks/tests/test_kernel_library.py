"""docs/kernel-library.md, followed in a new git repository, with no GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/kernel-library.md").read_text("utf-8")
FILES = {
    name: text for text, name in re.findall(r"```(?:python|yaml)\n(# (\S+)\n.*?)```", PAGE, re.S)
}
CASES, HISTORY, ACCEPT, GATE = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
EDITS = re.findall(r"^\| `(.+)` \| `(.+)` \| (\d) \| (.+) \|$", PAGE, re.M)
COMMANDS = """
tilespec() { "$PYTHON" -P -m tilespec "$@"; }
tilebench() { "$PYTHON" -P -m tilebench "$@"; }
git() { command git -c user.name=Author -c user.email=author@example.com "$@"; }
"""


def test_from_nothing_to_cases_a_history_and_a_gate(tmp_path):
    (repository := tmp_path / "my library").mkdir()
    environment = os.environ | {
        "PYTHON": sys.executable, "CUDA_VISIBLE_DEVICES": "", "GIT_CONFIG_GLOBAL": os.devnull,
        "TINYTRITON_CACHE_DIR": str(tmp_path / "cache"),
    }  # fmt: skip

    def shell(script, status=0):
        done = subprocess.run(
            ["bash", "-ec", COMMANDS + script],
            cwd=repository,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def write(name, old="", new=""):
        assert old in FILES[name]
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(FILES[name].replace(old, new))

    write("fastops/__init__.py")
    write("fastops/kernels.py")
    shell("git init -b main && git add . && git commit -m Start")
    write("cases/fastops.yaml")
    assert "3 passed" in shell(CASES)
    assert "2 without a baseline" in shell(HISTORY)

    assert [status for _, _, status, _ in EDITS] == ["1", "1", "1", "1", "0"]
    for old, new, status, says in EDITS:
        write("fastops/kernels.py", old, new)
        log = shell(GATE, int(status))
        assert re.search(".*".join(map(re.escape, re.findall("`(.+?)`", says))), log), log

    write("fastops/kernels.py", '"tf32"', '"ieee"')
    assert "lost tensor-cores" in shell(HISTORY, 1)
    shell(ACCEPT + HISTORY.splitlines()[-1])
    assert "tf32 was not accurate enough" in (repository / "history/index.html").read_text("utf-8")
    assert shell("git status --short").splitlines() == [" M fastops/kernels.py", "?? history/"]

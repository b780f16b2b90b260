import subprocess
from pathlib import Path

import pytest

from tinytriton.codegen.assemble import assemble
from tinytriton.codegen.toolchain import find_ptxas
from tinytriton.options import Target

PTX = ".version 8.0\n.target sm_90a\n.address_size 64\n.visible .entry nothing() { ret; }\n"


@pytest.mark.skipif(not find_ptxas(), reason="needs ptxas")
@pytest.mark.parametrize("kept", [0, 1000, -1])
def test_a_cubin_that_a_full_disk_cut_short_is_refused(kept, monkeypatch):
    """ptxas exits with 0 when that happens."""
    run = subprocess.run
    assert assemble(PTX, Target()).cubin

    def cut(command, **options):
        done = run(command, **options)
        cubin = Path(options["cwd"], "kernel.cubin")
        cubin.write_bytes(cubin.read_bytes()[:kept])
        return done

    monkeypatch.setattr(subprocess, "run", cut)
    with pytest.raises(OSError, match=r"the temporary folder .* is full"):
        assemble(PTX, Target())

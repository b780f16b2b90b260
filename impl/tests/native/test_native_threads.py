import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from native_kernels import churn, fresh, increments_rightly, meet

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.runtime.native import launcher, threads

pytestmark = pytest.mark.usefixtures("cpu")


def python(script):
    prelude = "import os, signal, threading\nfrom native_kernels import *\n"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", prelude + script]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def teams(monkeypatch):
    """The number of threads of each launch that takes more than the caller's."""
    counts = []

    def counting(address, words, count):
        counts.append(count)
        threads.run_together(address, words, count)

    monkeypatch.setattr(launcher, "run_together", counting)
    return counts


def test_a_small_grid_stays_on_the_callers_thread(teams):
    assert increments_rightly(4096) and teams == []


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_large_one_takes_as_many_as_the_setting_says(teams, count):
    with triton.configure(cpu_threads=count):
        assert increments_rightly()
    assert teams == [count] * (count > 1)


def test_loops_are_judged_by_the_work_that_they_last_did(teams):
    kernel, out = fresh(churn), np.zeros(2, np.int32)
    for steps in (100_000, 100_000, 32, 32):
        kernel[(2,)](out, steps)
    assert teams == [2, 2]


def test_a_bad_count_is_named(monkeypatch):
    monkeypatch.setenv("TINYTRITON_CPU_THREADS", "0")
    with pytest.raises(triton.SettingsError, match="TINYTRITON_CPU_THREADS cannot be '0'"):
        increments_rightly()


def test_every_program_of_three_axes_runs_once():
    @triton.jit
    def count(out):
        at = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0)
        tl.atomic_add(out + at + tl.program_id(0), 1)
        tl.atomic_add(out + 101 * 67 * 13, 1)

    out = np.zeros(101 * 67 * 13 + 1, np.float32)
    count[(101, 67, 13)](out)
    assert (out[:-1] == 1).all() and out[-1] == out.size - 1


def test_launches_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(increments_rightly, [1 << 20, 100] * 8))


def test_python_runs_while_a_kernel_does():
    arrived, seen = np.zeros(1, np.int32), np.zeros(1, np.int32)

    def arrive():
        while not arrived[0]:
            pass
        meet[(1,)](arrived, np.zeros(1, np.int32), 2)

    other = threading.Thread(target=arrive)
    other.start()
    meet[(1,)](arrived, seen, 2)
    other.join()
    assert seen[0] == 2


@pytest.mark.parametrize("programs", [2, 37])
def test_programs_may_wait_for_later_ones(programs):
    seen = np.zeros(programs, np.int32)
    meet[(programs,)](np.zeros(1, np.int32), seen, programs)
    assert (seen == programs).all()


def test_a_wait_that_cannot_end_is_an_error(monkeypatch):
    monkeypatch.setattr(threads, "STALL_SECONDS", 0.05)
    with pytest.raises(
        triton.KernelError, match="every running program of meet has waited"
    ) as info:
        meet[(3,)](np.zeros(1, np.int32), np.zeros(3, np.int32), 4)
    assert info.value.kind == "deadlock"
    assert increments_rightly()


def test_ctrl_c_stops_any_kernel_and_leaves_the_process_usable():
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring it

def interrupted(launch, started):
    def interrupt():
        while not started.any():
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    try:
        launch()
    except KeyboardInterrupt:
        print("stopped", increments_rightly())

for programs in (1, 8):
    out = np.zeros(programs, np.int32)
    interrupted(lambda: churn[(programs,)](out, 1 << 60), out)
arrived = np.zeros(1, np.int32)
interrupted(lambda: meet[(2,)](arrived, out, 3), arrived)
"""
    assert python(script) == "stopped True\n" * 3


def test_a_forked_child_and_an_exiting_python_can_launch():
    script = """
import atexit
atexit.register(lambda: print("at exit", increments_rightly()))
assert increments_rightly()
if os.fork() == 0:
    os._exit(not (increments_rightly() and increments_rightly(3 << 20 | 1)))
print("child", os.wait()[1])
"""
    assert python(script) == "child 0\nat exit True\n"


def test_a_large_tile_needs_no_large_stack():
    script = """
x = np.ones(1 << 20, np.float32)
softmax.warmup(x, x, x.size, x.size, grid=(1,))
threading.stack_size(256 << 10)
thread = threading.Thread(target=lambda: softmax[(1,)](x, x, x.size, x.size))
thread.start()
thread.join()
print(x.sum())
"""
    assert python(script) == "1.0\n"


def test_masked_lanes_stay_off_pages_that_would_fault():
    script = """
import ctypes, mmap
page = mmap.PAGESIZE
memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
for guard in (0, 2 * page):
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + guard), page, 0) == 0

for dtype in (np.int8, np.float16, np.float32, np.int64):
    whole = memory[page : 2 * page].view(dtype)
    whole[:] = 0
    for part in (whole[:21], whole[-21:]):
        around[(1,)](part, 21)
        increment[(1,)](part, part, 21)
    print(int(whole.sum()))
"""
    assert python(script) == "84\n" * 4

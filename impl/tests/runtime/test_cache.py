"""The disk cache: a bad entry is a miss, and an entry appears whole."""

import os
import sys
from pathlib import Path

import pytest
from runtime_support import fresh, matmul, put, python

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.options import DEFAULT_TARGETS, Target
from tinytriton.runtime import cache, workers

OFFSET = tl.constexpr(1)


@triton.jit
def callee():
    return OFFSET


@triton.jit
def caller(out, value):
    tl.store(out, value + callee())


def compiles(kernel=put, **options):
    """Whether a new process would have to compile it."""
    with triton.configure(backend="cuda"):
        compiled = fresh(kernel).warmup(tl.float32, 2, **options)
    assert ".entry" in compiled.asm["ptx"]
    return bool(compiled.timings)


def test_the_key_covers_options_callees_globals_the_chip_and_the_compiler(monkeypatch):
    assert (compiles(caller), compiles(caller)) == (True, False)
    assert compiles(caller, num_warps=2)
    monkeypatch.setitem(globals(), "OFFSET", tl.constexpr(2))
    assert compiles(caller)
    monkeypatch.setattr(cache, "_compiler_version", lambda: "another")
    assert compiles(caller)
    if "cuda" not in triton.backends_available():
        for chip in ("sm_86", "sm_89"):
            monkeypatch.setitem(DEFAULT_TARGETS, "sm_90a", Target("sm_80", chip))
            assert compiles(caller)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:50] + b"?" + b[50:]]
)
def test_a_damaged_entry_costs_one_recompile(own_cache, damage):
    compiles()
    (entry,) = own_cache.glob("*/*.entry")
    entry.write_bytes(damage(entry.read_bytes()))
    assert (compiles(), compiles()) == (True, False)


def test_an_entry_under_another_name_is_a_miss():
    first, second = cache.make_key(1), cache.make_key(2)
    cache.store(first, "first")
    cache.store(second, "second")
    cache._path(first).replace(cache._path(second))
    assert cache.load(second) is None


def test_a_folder_that_cannot_be_made_or_a_full_disk(own_cache, monkeypatch):
    own_cache.write_text("in the way")
    assert (compiles(), compiles()) == (True, True)
    own_cache.unlink()

    def fill(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert compiles()
    assert not list(own_cache.glob("*/*"))


def test_the_least_recently_used_entries_make_room(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 256 * 3500)
    for number in range(5):
        cache.store(f"00{number}", os.urandom(1000))
        os.utime(cache._path(f"00{number}"), (number, number))
        cache.load("000")
    assert [number for number in range(5) if cache.load(f"00{number}")] == [0, 3, 4]


def test_a_worker_process_gives_the_same_code_and_a_dead_one_does_no_harm():
    with triton.configure(backend="cuda"):
        kernel = fresh(matmul).warmup(*[tl.float16] * 3, 256, 256, 256, 64)
    binary = workers.compile_elsewhere(kernel.tile_ir, kernel.options)
    assert (binary.attrs.keys(), binary.remarks) == (kernel.binary.attrs.keys(), (*kernel.remarks,))
    assert binary.ptx == kernel.binary.ptx
    workers._idle[-1]._process.kill()
    assert workers.compile_elsewhere(kernel.tile_ir, kernel.options) is None


# Forking after the imports makes sixteen processes cheap enough for every run.
CROWD = """
import os, sys, signal, pathlib, tinytriton as triton, tinytriton.language as tl
from runtime_support import add

def compile(block):
    with triton.configure(backend="cuda"):
        kernel = add.warmup(tl.float32, tl.float32, tl.float32, 16, block)
    assert ".entry add" in kernel.asm["ptx"]

def die_half_way(path, data):
    with open(path, "wb") as file:
        file.write(data[:100])
    os.kill(os.getpid(), signal.SIGKILL)

def crowd(blocks, killed=0):
    for number in range(16):
        if os.fork() == 0:
            if number < killed:
                pathlib.Path.write_bytes = die_half_way
            for block in blocks[number % 2 :] + blocks:
                compile(block)
            os._exit(0)
    print(sorted({os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(16)}), flush=True)

compile(16)
crowd([32, 64])
crowd([128, 256], killed=16)
crowd([128, 256])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_sixteen_processes_share_a_cache_and_survive_being_killed(tmp_path, own_cache):
    here = str(Path(__file__).parent)
    said = python(tmp_path, "-c", CROWD, PYTHONPATH=here, CUDA_VISIBLE_DEVICES="")
    assert said.split() == ["[0]", "[-9]", "[0]"]
    assert len(list(own_cache.glob("*/*.entry"))) == 5


class Manager(cache.FileCacheManager):
    pass


def test_a_library_gets_the_cache_manager_that_it_names(monkeypatch):
    assert type(cache.get_cache_manager("key")) is cache.FileCacheManager
    monkeypatch.setenv("TRITON_CACHE_MANAGER", f"{__name__}:Manager")
    manager = cache.get_cache_manager("key")
    assert type(manager) is Manager
    assert Path(manager.put("text", "file")).read_text() == "text"


@pytest.mark.parametrize("name", ["absent:Manager", "os:Absent", "no such thing"])
def test_a_cache_manager_that_cannot_be_imported_is_named(monkeypatch, name):
    monkeypatch.setenv("TRITON_CACHE_MANAGER", name)
    with pytest.warns(RuntimeWarning, match=f"TRITON_CACHE_MANAGER={name} is ignored"):
        assert type(cache.get_cache_manager("key")) is cache.FileCacheManager

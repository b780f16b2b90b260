import ctypes
import mmap
import multiprocessing
import sys

import numpy as np
import pytest

from tinytriton.native.compiling import compile_object
from tinytriton.native.processors import processor
from tinytriton.runtime.native.loading import link

LOOKUP = """
@primes = private constant [4 x i64] [i64 2, i64 3, i64 5, i64 7]
define i64 @prime(i64 %n) {
  %place = getelementptr i64, ptr @primes, i64 %n
  %value = load i64, ptr %place
  ret i64 %value
}
"""


def address_of(mapping):
    return np.frombuffer(mapping, np.uint8).ctypes.data


def look_up_in_a_crowded_process():
    """Linux gives out the highest free pages. One is left here, and the next is 8 GiB below."""
    code = compile_object(LOOKUP, processor("host"))
    link(code, ["prime"], {})  # the linker's own pages come first
    pages = [mmap.mmap(-1, mmap.PAGESIZE)]
    wall = mmap.mmap(-1, 8 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)
    while address_of(pages[-1]) > address_of(wall):
        pages.append(mmap.mmap(-1, mmap.PAGESIZE))
    pages[0].close()
    library = link(code, ["prime"], {})
    prime = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(library["prime"])
    assert [prime(n) for n in range(4)] == [2, 3, 5, 7]


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on where Linux puts mappings")
def test_code_reaches_its_constants_when_free_pages_are_far_apart():
    child = multiprocessing.get_context("spawn").Process(target=look_up_in_a_crowded_process)
    child.start()
    child.join()
    assert child.exitcode == 0

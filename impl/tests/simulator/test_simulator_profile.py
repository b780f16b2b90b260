"""The counts follow from the CUDA programming guide: 32-byte sectors, and 32 banks of 4 bytes."""

import pytest
from thread_programs import run

from tinytriton.simulator.run import Profile


def traffic_of(access, stride, start=0):
    """For one warp, whose lanes are `stride` floats apart."""
    profile = Profile()
    body = f"""%stride = const {{value={stride}}} : i32
      %start = const {{value={start}}} : i32
      %scaled = mul %thread, %stride : i32
      %index = add %scaled, %start : i32
      %pointer = addptr %x, %index : *f32
      %offset = mul %index, %4 : i32
      %address = add %shared, %offset : i32
      {access}"""
    run(body, threads=32, profile=profile)
    (traffic,) = profile.lines.values()
    return traffic


@pytest.mark.parametrize(
    ("stride", "start", "vector", "sectors", "ideal"),
    [
        (1, 0, 1, 4, 4),
        (1, 1, 1, 5, 4),
        (2, 0, 1, 8, 4),
        (32, 0, 1, 32, 4),
        (0, 0, 1, 1, 1),
        (4, 0, 4, 16, 16),
    ],
)
def test_sectors(stride, start, vector, sectors, ideal):
    load = f"%v = load %pointer, %true, %none {{vector={vector}}} : f32[{vector}]"
    traffic = traffic_of(load, stride, start)
    assert (traffic.requests, traffic.sectors, traffic.ideal_sectors) == (1, sectors, ideal)


@pytest.mark.parametrize(
    ("stride", "vector", "wavefronts", "ideal"),
    [
        (1, 1, 1, 1),
        (0, 1, 1, 1),
        (2, 1, 2, 1),
        (32, 1, 32, 1),
        (33, 1, 1, 1),
        (4, 4, 4, 4),
        (32, 4, 32, 4),
    ],
)
def test_wavefronts(stride, vector, wavefronts, ideal):
    traffic = traffic_of(f"store_shared %address, %none, %true {{vector={vector}}}", stride)
    assert (traffic.wavefronts, traffic.ideal_wavefronts) == (wavefronts, ideal)


def test_only_the_chosen_programs_run():
    body = """%column = program_id {axis=0} : i32
      %row = program_id {axis=1} : i32
      %start = mul %row, %4 : i32
      %number = add %start, %column : i32
      %slot = addptr %y, %number : *f32
      %unit = const {value=1.0} : f32
      store %slot, %unit, %first {vector=1}"""
    assert run(body, grid=(4, 3, 1), only=[1, 10]).nonzero()[0].tolist() == [1, 10]

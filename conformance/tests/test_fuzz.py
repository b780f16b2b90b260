"""The fuzzer must find a planted fault, shrink it, and write a case that shows it."""

import multiprocessing
from dataclasses import replace

from tilespec import Instance, load_cases
from tilespec.backends import load_backend
from tilespec.fuzz.campaign import Campaign
from tilespec.fuzz.generate import generate
from tilespec.fuzz.program import walk
from tilespec.fuzz.reproducer import write_case
from tilespec.fuzz.shrinking import shrink
from tilespec.fuzz.trial import try_program
from tilespec.judging import judge


def test_a_seed_is_one_kernel_and_seeds_differ():
    assert generate(7) == generate(7)
    assert len({generate(seed).source for seed in range(30)}) == 30


def test_a_planted_fault_is_shrunk_to_a_case_that_shows_it(tmp_path, monkeypatch):
    simulator = load_backend("simulator")

    def wrong(launch, right=simulator.launch):
        text = launch.kernel.text.replace("tl.abs(", "-tl.abs(")
        right(replace(launch, kernel=replace(launch.kernel, text=text)))

    def run(program):
        return try_program(program, ["simulator"], str(tmp_path))

    def shows_fault(program):
        return run(program).cause == "wrong output"

    candidates = (generate(seed) for seed in range(1000))
    with monkeypatch.context() as patch:
        patch.setattr(simulator, "launch", wrong)
        found = next(p for p in candidates if "= tl.abs" in p.source and shows_fault(p))
        small = shrink(found, shows_fault)
        assert len(list(walk(small.statements))) <= 4 and "tl.abs" in small.source
        (case,) = load_cases(write_case(small, run(small), tmp_path))
        instance = Instance(case, case.combinations()[0])
        assert judge(instance, simulator, scratch=str(tmp_path)).status == "failed"
    assert judge(instance, simulator, scratch=str(tmp_path)).status == "passed"


def test_a_lost_process_costs_one_kernel(tmp_path):
    before = set(multiprocessing.active_children())
    campaign = Campaign(["simulator"], 0, 2, None, tmp_path, 0, 0.001, print)
    campaign.run(jobs=1)
    assert campaign.failures == {("simulator", "died or hung"): [0, 1]}
    assert load_cases(tmp_path / "fuzz-0.yaml")[0].title == "Fuzzed kernel 0"
    assert set(multiprocessing.active_children()) == before

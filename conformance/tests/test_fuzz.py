"""The fuzzer must find a planted fault, shrink it, and write a case that shows it."""

import json
import multiprocessing
import re
from dataclasses import replace

import numpy as np
import pytest

from tilespec import Instance, load_cases
from tilespec.backends import load_backend
from tilespec.backends.host import Interpreter
from tilespec.fuzz import compose, trial
from tilespec.fuzz.campaign import Campaign
from tilespec.fuzz.families import FAMILIES
from tilespec.fuzz.generate import generate
from tilespec.fuzz.program import walk
from tilespec.fuzz.reproducer import write_case
from tilespec.fuzz.shrinking import shrink
from tilespec.fuzz.trial import try_program
from tilespec.judging import judge


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_is_one_kernel_and_seeds_differ(family):
    generate = FAMILIES[family].generate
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


class Hardware(Interpreter):
    """Gets what a GPU would, repeats included. `harm` then has its way with the arguments."""

    checks = frozenset()

    def capabilities(self):
        return frozenset(["gpu"])

    def launch(self, launch):
        super().launch(replace(launch, checks=self.checks))
        self.harm(launch.arguments)

    def harm(self, arguments):
        pass


@pytest.fixture
def hardware(monkeypatch):
    backend = Hardware()
    for name in ("load_backend", "prepared"):
        monkeypatch.setattr(trial, name, lambda n: backend if n == "gpu" else load_backend(n))
    return backend


def repeated(seeds):
    """Composed kernels that the interpreter can run as a GPU would, in little time."""
    programs = (compose.compose(seed) for seed in seeds)
    return (replace(p, repeats=min(p.repeats, 3)) for p in programs if "%ctaid" not in p.source)


def test_composed_kernels_have_no_races_no_unowned_false_hint_and_equal_repeats(hardware, tmp_path):
    for program in repeated(range(40)):
        hardware.checks = frozenset(["races", "masked", *["hints"] * (not program.has_false_hint)])
        outcome = try_program(program, ["gpu"], str(tmp_path))
        assert outcome.status == "agreed", (program.seed, outcome.message)


@pytest.mark.parametrize(
    ("stem", "position", "message"),
    [("out", -1, "repeat 2 of 3: out"), ("out", 0, "repeat 0 of 3: out"), ("in", 0, "to an input")],
)
def test_one_wrong_element_among_the_repeats_is_found(hardware, tmp_path, stem, position, message):
    program = next(p for p in repeated(range(99)) if p.repeats == 3)
    name = next(name for name in program.parameters if name.startswith(stem))
    hardware.harm = lambda arguments: arguments[name].view(np.uint8).put(position, 0x5B)
    outcome = try_program(replace(program, tolerances={}), ["gpu"], str(tmp_path))
    assert outcome.cause == "wrong output" and message in outcome.message


def test_a_planted_fault_in_a_softmax_is_shrunk_to_a_case_with_repeats(
    hardware, tmp_path, monkeypatch
):
    def wrong(launch, right=hardware.launch):  # the weights are 3% too large, but not their sum
        text = re.sub(r"\+ (tl.sum\(\w+, 1\))", r"+ \1 * 0.97", launch.kernel.text)
        right(replace(launch, kernel=replace(launch.kernel, text=text)))

    def run(program):
        return try_program(replace(program, repeats=2), ["gpu"], str(tmp_path))

    def shows_fault(program):
        is_candidate = "peak" in program.source and "%ctaid" not in program.source
        return is_candidate and program.repeats > 1 and run(program).cause == "wrong output"

    with monkeypatch.context() as patch:
        patch.setattr(hardware, "launch", wrong)
        found = next(p for p in map(compose.compose, range(999)) if shows_fault(p))
        small = compose.shrink(found, shows_fault)
        assert len(small.bold) < len(found.bold) / 2
        (case,) = load_cases(write_case(replace(small, repeats=2), run(small), tmp_path))
        instance = Instance(case, case.combinations()[0])
        assert judge(instance, hardware, scratch=str(tmp_path)).status == "failed"
    assert judge(instance, hardware, scratch=str(tmp_path)).status == "passed"


def test_composed_kernels_have_every_part_that_the_page_lists():
    programs = [compose.compose(seed) for seed in range(300)]
    assert {program.source.count("tl.dot(") for program in programs} == {0, 1, 2, 3, 4}
    text = "".join(program.source for program in programs)
    parts = (
        r"tl.exp2 %ctaid alias return else: while tl.trans tl.advance make_tensor_descriptor "
        r"tl.interleave atomic_xchg max_constancy \n\s+tl.multiple_of float8e4nv int8 tf32 "
        r"bfloat16 total\d+\s\+= \+=\s\(.*\)\s\*\ss\d \(tl.load\(table\d+\)"
    )
    assert [part for part in parts.split() if not re.search(part, text)] == []
    assert any(program.has_false_hint for program in programs)


def test_a_campaign_takes_each_family_in_turn_and_writes_its_totals(command, tmp_path):
    families = ("--family", "ops", "--family", "composed")
    options = ("--backend", "simulator", "--seed", 2, "--count", 4, "--summary", "new/totals.json")
    assert "4 kernels: 4 agreed" in command("fuzz", *families, *options, status=0)
    totals = json.loads((tmp_path / "new/totals.json").read_text())
    assert (totals["seeds"], totals["kernels"], totals["failures"]) == ([2, 3], 4, [])
    assert totals["applied"]["tensor-cores"] >= 1
    assert "there is no family `op`" in command("fuzz", "--family", "op", status=2)

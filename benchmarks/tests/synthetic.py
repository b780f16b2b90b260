"""Made-up runs with known answers. They are for tests only, and never enter `reports/`."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

from tilebench.rows import COUNTS
from tilebench.store import Store, to_table

START = datetime(2030, 1, 1, tzinfo=UTC)
GPU = {"threads_per_sm": 2048, "registers_per_sm": 65536, "shared_per_sm": 233472}
CODE = dict.fromkeys(COUNTS, 0) | {"instructions": 400, "registers": 64, "threads": 128}


class Nights:
    """Writes one run after another into a store."""

    def __init__(self, folder, noise=0.004, drift=0.002, seed=0):
        self.store, self.count = Store(folder), 0
        self.noise, self.drift, self.rng = noise, drift, np.random.default_rng(seed)

    def timing(self, ratio, seconds=1e-4):
        ratios = ratio * (1 + self.rng.normal(0, self.drift) + self.rng.normal(0, self.noise, 20))
        rounds = ratios * seconds
        return {"ratios": ratios, "rounds": rounds, "samples": rounds.repeat(3), "stop": "settled"}

    def kernel(self, workload="w", ratio=1.0, code="a", kind="kernel", **more):
        row = {"kind": kind, "workload": workload, "contender": "tinytriton", "status": "ok"}
        row |= {"hash": code, "reference": "Triton 3.6.0", "config": "BLOCK=64", **CODE}
        row |= {"bytes": 2e8, "flops": 0, "operand_bits": 16, "ptx": f"mov {code};\nret;"}
        return row | (self.timing(ratio) if ratio else {}) | more

    def twice(self, workload="w", ratio=1.0, code="b", **more):
        """A measurement and the rerun that confirms it."""
        return [self.kernel(workload, ratio, code, kind, **more) for kind in ("kernel", "confirm")]

    def ablation(self, name, worth, code, workload="w"):
        more = {"status": "identical"} if worth is None else {}
        return self.kernel(workload, worth, code, "ablation", disabled=name, ptx="", **more)

    def label(self, workloads, about=(), **labels):
        time, self.count = START + timedelta(days=self.count), self.count + 1
        facts = {"workloads": workloads, "versions": {"triton": "3.6.0"}, **GPU, **dict(about)}
        return {
            "run": f"{time:%Y%m%d}-test", "time": time, "commit": f"c{self.count}",
            "scope": "suite", "machine": "Test GPU", "host": "h", "about": json.dumps(facts),
        } | labels  # fmt: skip

    def write(self, *rows, finished=True, **labels):
        workloads = list(dict.fromkeys(r["workload"] for r in rows if r["kind"] == "kernel"))
        common = self.label(workloads, **labels)
        self.store.write(common["run"], [to_table(common | row for row in rows)], finished)
        return common["run"]

"""What one pytest process is to run, from its options."""

from __future__ import annotations

import random
import re
import time
import zlib
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import pytest

from tilespec.backends import default_backends, load_backend, require_available
from tilespec.discovery import shipped_spec
from tilespec.errors import CaseError, SetupError, suggest
from tilespec.expected_failures import ExpectedFailure, load_expected_failures
from tilespec.isolation import Runner
from tilespec.results.files import check_output
from tilespec.variants import PLAIN, Variant

_PLAN = pytest.StashKey["Plan"]()


def plan_of(config: pytest.Config) -> Plan:
    if _PLAN not in config.stash:
        config.stash[_PLAN] = Plan(config)
    return config.stash[_PLAN]


class Plan:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self.options = config, config.option
        named = [name for text in self.options.tilespec_backend for name in text.split(",")]
        self.backends = list(dict.fromkeys(named)) or default_backends()
        self.blamed: set[tuple[str, ...]] = set()
        self._started = time.monotonic()

    def check(self) -> None:
        """Raise SetupError for whatever is wrong with the options."""
        for name in self.backends:
            require_available(name)
        for file in self.options.tilespec_output:
            check_output(self._config.invocation_params.dir / file)
        _ = self.shard, self.variants
        try:
            for backend, by_file in self.expected_failures.items():
                for file, (first, *_) in by_file.items():
                    if not any((root / file).is_file() for root in self._roots):
                        raise first.stale(f"there is no file {file} for `{backend}` to fail")
        except CaseError as error:
            raise SetupError(str(error)) from None

    @property
    def _roots(self) -> list[Path]:
        return [shipped_spec(), self._config.rootpath]

    @cached_property
    def capabilities(self) -> dict[str, frozenset[str]]:
        return {name: load_backend(name).capabilities() for name in self.backends}

    @cached_property
    def variants(self) -> list[tuple[str, Variant]]:
        """The backend and variant of each item that one combination becomes."""
        chosen = [name for text in self.options.tilespec_variant for name in text.split(",")]
        if not (chosen or self.options.tilespec_full):
            return [(name, PLAIN) for name in self.backends]
        pairs = [(b, v) for b in self.backends for v in [PLAIN, *load_backend(b).variants()]]
        names = dict.fromkeys(variant.name or "plain" for _, variant in pairs)
        for name in chosen:
            if name not in names:
                tail = suggest(name, names) or f"; they have {', '.join(names)}"
                raise SetupError(f"these backends have no variant `{name}`{tail}")
        return [(b, v) for b, v in pairs if not chosen or (v.name or "plain") in chosen]

    @cached_property
    def wide_variants(self) -> list[tuple[str, Variant]]:
        """Those of `variants` that a wide combination becomes."""
        on_gpu = [
            b for b, has in self.capabilities.items() if "gpu" in has and load_backend(b).computes
        ]
        plain = [(b, v) for b, v in self.variants if b in on_gpu and v == PLAIN]
        return plain if self.options.tilespec_full else []

    @cached_property
    def shard(self) -> tuple[int, int]:
        text = self.options.tilespec_shard or "1/1"
        match = re.fullmatch(r"\s*([0-9]+)\s*/\s*([0-9]+)\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise SetupError(f"a shard is I/N with I from 1 to N, such as 2/4, not `{text}`")
        return int(match[1]), int(match[2])

    def select(self, key: str, count: int) -> list[int]:
        """Which of a case's combinations run here. A case stays in one shard, to compile once."""
        index, shards = self.shard
        if zlib.crc32(key.encode()) % shards != index - 1:
            return []
        order = list(range(count))
        if self.options.tilespec_per_case is not None:
            random.Random(key).shuffle(order)
        return sorted(order[: self.options.tilespec_per_case])

    @cached_property
    def expected_failures(self) -> dict[str, dict[str, list[ExpectedFailure]]]:
        """By backend, then by case file."""
        paths = {name: load_backend(name).expected_failures for name in self.backends}
        for text in self.options.tilespec_expected_failures:
            name, _, file = text.partition("=")
            if name not in paths or not file:
                raise SetupError(f"expected BACKEND=FILE for a backend of this run, not `{text}`")
            paths[name] = self._config.invocation_params.dir / file
        found: dict[str, dict[str, list[ExpectedFailure]]] = {}
        for name, path in paths.items():
            found[name] = defaultdict(list)
            for failure in load_expected_failures(path) if path else []:
                if failure.is_about(load_backend(name).version()):
                    found[name][failure.entry.file].append(failure)
        return found

    @cached_property
    def runner(self) -> Runner:
        options = self.options
        runner = Runner(self.backends, options.tilespec_timeout, not options.tilespec_in_process)
        self._config.add_cleanup(runner.close)
        return runner

    @property
    def out_of_time(self) -> bool:
        limit = self.options.tilespec_time_limit
        return limit is not None and time.monotonic() - self._started > limit

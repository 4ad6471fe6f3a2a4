"""Scripts and indexes as pytest tests. The plugin hands such files over to this module."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from cdv_bench.core.errors import CdvError
from cdv_bench.generate.scenario import Setup
from cdv_bench.otml import suite
from cdv_bench.otml.session import SessionResult, run_session
from cdv_bench.run.loading import complete
from cdv_bench.workers.pool import LocalPool

_POOLS = pytest.StashKey[dict[str, LocalPool]]()
_CASES_SHOWN = 10


def collect(path: Path, parent: pytest.Collector) -> pytest.File | None:
    """As `cdv-bench script` does, leave all that lies under an index.idx to that index."""
    session = parent.session
    if not session.isinitpath(path):
        indexes = []
        for folder in path.parents:
            indexes += [folder / "index.idx"] * (folder / "index.idx").is_file()
            if session.isinitpath(folder):
                break
        if indexes[-1:] != [path] and (indexes or path.suffix.lower() == ".idx"):
            return None
    return ScriptFile.from_parent(parent, path=path)


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScriptItem.from_parent(self, name=self.path.stem)


class ScriptItem(pytest.Item):
    """It runs in a worker, so that a node which hangs or crashes costs only this test."""

    def runtest(self) -> None:
        try:
            problems = list(self._problems(self._outcome()))
        except CdvError as error:
            problems = [str(error)]
        if problems:
            pytest.fail("\n".join(problems), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name

    def _outcome(self) -> SessionResult:
        (entry,) = found = suite.entries([self.path])
        config, named = self.config, {"bench", "node", "scenario"} & set(entry.plan.system)
        bench, nodes = ("", ()) if named else map(config.getini, ("otml_bench", "otml_nodes"))
        setup = complete(suite.setup_of(found, bench, nodes, config.rootpath))
        ((_, reply),) = self._pool(setup).map(run_session, [entry.job()])
        self.add_report_section("call", "output", reply.output)
        return suite.outcome_of(entry, reply.value)

    def _pool(self, setup: Setup) -> LocalPool:
        """The latest one is kept, as neighbouring scripts mostly share their system."""
        pools, key = self.config.stash.setdefault(_POOLS, {}), setup.model_dump_json()
        if key not in pools:
            while pools:
                pools.popitem()[1].close()
            pools[key] = LocalPool(setup, 1)
            self.config.add_cleanup(pools[key].close)
        return pools[key]

    def _problems(self, outcome: SessionResult) -> Iterator[str]:
        for case in [run for run in outcome.cases if run.outcome != "passed"][:_CASES_SHOWN]:
            yield f"{case.where}: {case.message}"
            yield from (f"  {line}" for line in case.details)
        for name, judgement in outcome.result.judgements.items():
            if (failure := judgement.failure) and name != "scripts":
                yield f"{name} failed at {failure.time:g} s: {failure.cause}"
        if error := outcome.result.error:
            yield f"{error.kind}: {error.message}\n{error.traceback}"

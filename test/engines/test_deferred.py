from contextlib import closing

import pytest

from cdv_bench import Part, frame
from cdv_bench.benches.table import truth
from cdv_bench.engines.world import World
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner


@pytest.mark.parametrize("bench", ["table", "corridor"])
def test_working_columns_out_later_changes_no_bit(bench, monkeypatch):
    with closing(Runner(Setup(bench=bench))) as runner:
        scenario = next(iter(scenarios(runner.bench, runner.setup)))
        assert runner.world.defer()
        later = runner.simulate(scenario).trace.digest()
        monkeypatch.setattr(World, "defer", lambda world: set())
        assert runner.simulate(scenario).trace.digest() == later


class LateReader(Part):
    def __init__(self):
        self.reads = [truth.person_distance, frame("person").speed]
        self.seen = []

    def start(self, stage):
        def read():
            for _ in range(8):
                stage.sleep(3.0)
                self.seen.append((round(stage.now / stage.step), [*map(stage.read, self.reads)]))

        stage.spawn(read)


def test_a_column_that_is_first_read_in_the_middle_of_a_test_is_current():
    reader = LateReader()
    with closing(Runner(Setup(bench="table"))) as runner:
        scenario = next(iter(scenarios(runner.bench, runner.setup)))
        trace = runner.simulate(scenario, [reader]).trace
    columns = [signal.evaluate(trace) for signal in reader.reads]
    assert len({values[0] for _, values in reader.seen}) > 2
    assert reader.seen == [(at, [column[at] for column in columns]) for at, _ in reader.seen]

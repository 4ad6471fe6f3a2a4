from functools import cache

import pytest

from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.run.runner import Runner


@pytest.fixture(scope="module")
def play():
    """Runs actions, each a text or (text, draws), with every other draw left to the seed."""
    runner_for = cache(Runner)

    def run(*actions, controller=None, errors=False, seed=0, draws=(), **settings):
        settings["sensor_errors"] = str(errors)
        runner = runner_for(Setup(bench="table", controller=controller, settings=settings))
        given = [(action, {}) if isinstance(action, str) else action for action in actions]
        steps = [Step(action=text, draws=values) for text, values in given]
        scenario = Scenario(name="t", seed=seed, setup=runner.setup, draws=dict(draws), steps=steps)
        return runner.run(runner.bench.space.check(scenario))

    return run

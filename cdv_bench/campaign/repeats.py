"""Holding each replay against the stored test. The section `unrepeated` lists those that differ."""

from cdv_bench.campaign.campaign import Campaign, result_of, run_test, was_lost
from cdv_bench.run.result import TestResult
from cdv_bench.store.sections.unrepeated import SECTION
from cdv_bench.store.store import Store


def compare(store: Store, test: str, stored: str, replayed: str) -> None:
    """Note a test whose two digests differ. Outside lockstep, nobody has said that they agree."""
    if stored != replayed and store.description.repeatable:
        store.put_section(SECTION, sorted({*(store.section(SECTION) or ()), test}))


def compare_result(store: Store, replayed: TestResult) -> None:
    """As `compare`, for the replay of a test in the store. One that we lost shows nothing."""
    if not was_lost(replayed):
        compare(store, replayed.name, store.test(replayed.name).result.digest, replayed.digest)


def spot_check(campaign: Campaign) -> None:
    """Replay the first test, so that a campaign with no failure to replay is checked too.

    It ran on a fresh worker, and now runs on a used one, which also shows state left over.
    """
    store = campaign.store
    whole = (test.scenario for test in store.tests() if test.scenario and test.result.digest)
    if store.description.repeatable and (scenario := next(whole, None)):
        ((_, reply),) = campaign.pool.map(run_test, [scenario])
        compare_result(store, result_of(scenario, reply.value))

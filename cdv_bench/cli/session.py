"""What every command that writes a results folder does around its own work."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.campaign.evidence.gathering import gather, gather_in_haste
from cdv_bench.campaign.opening import Workers, open_campaign
from cdv_bench.cli.conclusion import conclude
from cdv_bench.cli.options import OutputOptions, WorkerOptions
from cdv_bench.cli.progress import ProgressDisplay
from cdv_bench.store.header import Header
from cdv_bench.workers.jobs import Limits

# Reports of a whole night's tests take longer than anyone who pressed Ctrl-C will wait.
_REPORTED_IN_HASTE = 1500


@contextmanager
def conduct(
    header: Header, output: OutputOptions, workers: WorkerOptions | None = None
) -> Iterator[Campaign]:
    """Open the campaign; afterwards write and show its reports, and exit with its code."""
    header = header.model_copy(update={"fail_under": output.fail_under})
    with (
        closing(ProgressDisplay()) as progress,
        open_campaign(header, output.out, output.resume, _workers(workers), progress) as campaign,
    ):
        try:
            yield campaign
            gather(campaign)
            campaign.store.mark(finished=True)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            campaign.store.abridge(_REPORTED_IN_HASTE)
            gather_in_haste(campaign)
        finally:
            progress.close()
            campaign.stop()
        conclude(campaign.store, output.verbose)


def _workers(options: WorkerOptions | None) -> Workers | None:
    if options is None:
        return None
    limits = Limits(options.hang_timeout, options.memory_limit)
    return Workers(options.jobs, options.cluster, limits)

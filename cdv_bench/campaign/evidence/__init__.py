"""What a failure's page shows. Traces are not stored, so a few failures are replayed for it."""

from cdv_bench.campaign.evidence.gathering import gather as gather
from cdv_bench.campaign.evidence.section import MOST_REPLAYS as MOST_REPLAYS

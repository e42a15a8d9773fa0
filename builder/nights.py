"""The artifacts of a nightly workflow, as they are downloaded: a folder for each lane, named with the run's number."""

from collections.abc import Mapping

from builder.files import Files
from builder.whole_stack import stack
from builder.world import DAY_MS

FAULTS = {".": None, "Q": "provider_quota", "S": "stream_cut", "F": "run_failed", "I": "stale_session_env"}
FIRST_NIGHT = 1_777_600_800_000


def night(number: int, lanes: Mapping[str, str], **options: str) -> Files:
    """`lanes` has each lane's result: a key of FAULTS, or a space if it did not run."""
    files = Files()
    for seed, (lane, result) in enumerate(lanes.items(), 100 * number):
        if result != " ":
            evidence = stack(
                FAULTS[result], seed=seed, story_seed=0, now=FIRST_NIGHT + number * DAY_MS, **options
            )
            files.merge(evidence, f"live-stack-{8800 + number}-{lane}")
    return files

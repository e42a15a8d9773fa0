"""Writes the gateway log of one long, healthy run."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.content import AREAS, Content
from builder import GatewayLog, World
from builder.files import ndjson

FIRST_TEXT = "Tidy up every module"
_SECRETS = 3


class Needle(NamedTuple):
    """A word that occurs in only one command of the log.

    `witness` is another word of that command. It distinguishes a hit from the echo of the typed word.
    """

    word: str
    witness: str
    position: float


SEARCH = Needle("quokka", "marmalade", 0.9)
FILTER = Needle("axolotl", "gingerbread", 0.95)


def write_log(folder: Path, events: int) -> None:
    """Writes whole turns until the log has at least `events` events, and then the run's ending."""
    world = World(seed=0)
    log, content = GatewayLog(world), Content(world)
    special = [(needle.position, f"grep {needle.witness} {needle.word}", "") for needle in (SEARCH, FILTER)]
    special += [((number + 0.5) / _SECRETS, "cat .env", content.settings()) for number in range(_SECRETS)]
    special.sort()
    log.start(f"{FIRST_TEXT}, one at a time.")
    with (folder / log.path).open("w", encoding="utf-8") as out:
        written = 0
        while written < events or special:
            command = f"sed -n 1,80p src/{world.pick(*AREAS)}.py"
            output = content.code(content.size(median=500, spread=1.2, most=30_000))
            if special and written >= special[0][0] * events:
                _, command, output = special.pop(0)
            _turn(log, content, command, output)
            out.write(ndjson(log.entries))
            written += len(log.entries)
            log.entries.clear()
        out.write(ndjson(log.say("All modules are tidy.").finish().entries))


def _turn(log: GatewayLog, content: Content, command: str, output: str) -> None:
    random = log.world.random
    log.turn()
    for _ in range(content.size(median=6, spread=0.9, most=200) + 1):
        log.delta(f" {content.prose(random.randint(1, 5))}")
    call = log.call(command)
    tokens = random.randint(200, 9000)
    cost = {"totalUsd": tokens / 500_000, "inputTokens": tokens, "outputTokens": tokens // 9}
    log.end_message().result(call, output).event("cost", cost=cost)

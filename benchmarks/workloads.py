"""The evidence to measure on. Each workload is written once, and kept."""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import builder
from builder import FAULTS, GatewayLog, SdkRun, World, stack
from builder.files import Json, compact

TURN = 20
"""Events for each tool call."""
DISTINCT_TURNS = 997
STEP_MS = 35
FIRST_TEXT = "Tidy up every module"
WORDS = (
    *("cache", "parser", "router", "session", "ledger", "schema", "upload", "search", "config", "worker"),
    *("billing", "report", "export", "layout", "queue", "stream", "client", "server", "locale", "mailer"),
)


class Needle(NamedTuple):
    """A word in one command only. `witness` stands beside it, to tell a hit from the echo of typing."""

    word: str
    witness: str
    position: float


SEARCH = Needle("quokka", "marmalade", 0.9)
FILTER = Needle("axolotl", "gingerbread", 0.95)


def whole_turns(events: int) -> int:
    return max(events // TURN, 50) * TURN


def write_log(folder: Path, events: int) -> None:
    """A healthy gateway log. A few turns come from the builder; each use gets fresh IDs and times."""
    world = World(seed=0)
    log, began = GatewayLog(world), world.now
    head = _template(log.start(f"{FIRST_TEXT}, one at a time."))
    ordinary = [_turn(log) for _ in range(DISTINCT_TURNS)]
    count = whole_turns(events) // TURN - 1
    special = {int(count * n.position): _turn(log, f"grep {n.witness} {n.word}") for n in (SEARCH, FILTER)}
    log.turn().delta("All ").delta("modules ").delta("are ").delta("tidy.").end_message()
    tail = _template(_cost(log).finish())

    def templates() -> Iterator[tuple[str, int]]:
        yield head
        for number in range(count):
            yield special.get(number) or world.random.choice(ordinary)
        yield tail

    seqs, times = [f"s{n}" for n in range(TURN)], [f"t{n}" for n in range(TURN)]
    seq = 1
    with (folder / log.path).open("w", encoding="utf-8") as out:
        for turn, (text, length) in enumerate(templates(), -1):
            now = began + seq * STEP_MS
            call = f"call_{world.random.getrandbits(96):024x}"
            values: Json = {"turn": turn, "call": call, "hook": world.uuid(), "deadline": now + 30_000}
            values.update(zip(seqs, range(seq, seq + TURN), strict=True))
            values.update(zip(times, range(now, now + TURN * STEP_MS, STEP_MS), strict=True))
            out.write(text % values)
            seq += length


def _turn(log: GatewayLog, command: str | None = None) -> tuple[str, int]:
    world = log.world
    area, name = world.pick(*WORDS), world.pick(*WORDS)
    usual, line = world.pick(
        (f"npm test -- {area}", "  ✓ {area} loads its {word} ({number} ms)\n"),
        (f"wc -l src/{area}/*", "  {number} src/{area}/{word}.ts\n"),
        (f"git diff --stat {area}", " src/{area}/{word}.ts | {number} ++--\n"),
        (f"head src/{area}/{name}.ts", 'import {{ {word} }} from "../{word}";\n'),
    )
    words = world.random.sample(WORDS, world.random.randint(2, 16))
    output = "".join(line.format(area=area, word=word, number=world.random.randint(1, 400)) for word in words)
    log.turn().delta(world.pick("Next: ", "Now ", "On to ")).delta(f"the {name}.")
    call = log.call(command or usual, "@call@")
    return _template(_cost(log.end_message().result(call, output)))


def _cost(log: GatewayLog) -> GatewayLog:
    tokens = log.world.random.randint(200, 9000)
    return log.event(
        "cost", cost={"totalUsd": tokens / 500_000, "inputTokens": tokens, "outputTokens": tokens // 9}
    )


def _template(log: GatewayLog) -> tuple[str, int]:
    """Take the log's entries, as a `%` format with a slot for each value that must not repeat."""
    lines = []
    for n, entry in enumerate(log.entries):
        slots = {
            "timestamp": f"#t{n}#",
            "turnIndex": "#turn#",
            "deadlineTs": "#deadline#",
            "hookRequestId": "@hook@",
        }
        event = {key: slots.get(key, value) for key, value in entry["event"].items()}
        lines.append(compact(entry | {"seq": f"#s{n}#", "ts": f"#t{n}#", "event": event}) + "\n")
    log.entries.clear()
    text = re.sub(r'"#(\w+)#"', r"%(\1)d", "".join(lines).replace("%", "%%"))
    return re.sub(r"@(\w+)@", r"%(\1)s", text), len(lines)


def write_store(folder: Path, runs: int) -> None:
    """Completed SDK runs of 100 files each."""
    for seed in range(runs):
        world = World(seed)
        run = SdkRun(world, process=f"{world.pick(*WORDS)}/maintain").create()
        for number in range(23):
            if number % 8 == 0:
                run.log(f"Starting stage {number // 8 + 1}")
            run.task(
                f"{world.pick('fix', 'test', 'review')}-{world.pick(*WORDS)}", world.pick("agent", "shell")
            )
        run.complete().files().write(folder)


def write_matrix(folder: Path, scenarios: int) -> None:
    """Whole-stack scenarios, of which every fourth has a fault."""
    faults = [fault for fault in FAULTS if fault != "bound_to_other_session"]
    for seed in range(scenarios):
        fault = faults[seed // 4 % len(faults)] if seed % 4 == 3 else None
        stack(fault, seed=seed, story_seed=seed).write(folder / f"job-{seed:03}")


class Workloads:
    """`scale` shrinks the log and the store, to try the harness quickly."""

    def __init__(self, work: Path, scale: float) -> None:
        self.work, self.scale = work, scale
        sources = [Path(__file__), *sorted(Path(builder.__file__).parent.glob("*.py"))]
        self._edition = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]

    def events(self, times: int = 1) -> int:
        return whole_turns(round(1_000_000 * self.scale)) * times

    def log(self, times: int = 1) -> Path:
        return next(self._kept("log", write_log, self.events(times)).iterdir())

    def store(self, times: int = 1) -> Path:
        return self._kept("store", write_store, max(round(200 * self.scale), 1) * times)

    def matrix(self, scenarios: int) -> Path:
        return self._kept("matrix", write_matrix, scenarios)

    def usual(self) -> Path:
        return self.matrix(1)

    def _kept(self, name: str, write: Callable[[Path, int], None], size: int) -> Path:
        folder = self.work / f"{name}-{size}-{self._edition}"
        if not folder.exists():
            for outdated in self.work.glob(f"{name}-{size}-*"):
                shutil.rmtree(outdated)
            partial = folder.with_suffix(".partial")
            partial.mkdir(parents=True)
            write(partial, size)
            partial.rename(folder)
        return folder

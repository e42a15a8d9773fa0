"""What the writers of one scenario share: a seeded source of IDs, a clock, paths and product names."""

import hashlib
import random
import string
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from builder.files import Files, Ids, Json, compact, present

T = TypeVar("T")
CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
REDACTED = "[REDACTED]"
DAY_MS = 86_400_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Names:
    """The product and command names in one release of the stack."""

    sdk_version: str
    first_day_ms: int
    mux: str
    mux_binary: str
    env_prefix: str
    hooks: str
    hooks_binary: str
    transport: str
    agent_binary: str


NAMES = {
    "may": Names(
        sdk_version="5.0.0",
        first_day_ms=1_779_494_400_000,
        mux="agent-mux",
        mux_binary="amux",
        env_prefix="AMUX",
        hooks="hooks-mux",
        hooks_binary="a5c-hooks-mux",
        transport="transport-mux",
        agent_binary="babysitter-agent",
    ),
    "aug": Names(
        sdk_version="6.0.0",
        first_day_ms=1_787_011_200_000,
        mux="adapters",
        mux_binary="adapters",
        env_prefix="AGENT_MUX",
        hooks="hooks-adapter",
        hooks_binary="adapters-hooks",
        transport="transport-adapter",
        agent_binary="genty",
    ),
}


def one_of(what: str, value: object, known: Collection[object]) -> None:
    if value not in known:
        raise ValueError(f"unknown {what} {value!r}; choose from {', '.join(map(str, known))}")


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def iso(ms: int, timespec: str = "milliseconds") -> str:
    return (EPOCH + timedelta(milliseconds=ms)).isoformat(timespec=timespec).replace("+00:00", "Z")


@dataclass
class Command:
    """One command line and what it printed: a JSON document, or text."""

    argv: list[str]
    output: Any
    exit_code: int = 0
    stdin: Json | None = None


class World:
    """One machine during one scenario. Writers that share a world share its clock and its files."""

    def __init__(self, seed: int = 0, version: str = "may") -> None:
        one_of("version", version, NAMES)
        self.version = version
        self.names = NAMES[version]
        self.random = random.Random(f"world {seed}")
        self.now = self.names.first_day_ms + self.random.randrange(60 * DAY_MS)
        job = self.hex(6)
        self.cwd = f"/srv/ci/{job}/{self.pick('app', 'shop', 'portal', 'service')}"
        self.home = f"/srv/ci/{job}/home"
        self.model = self.pick("gpt-5.5", "gpt-5.4-mini", "gpt-5.2")
        self.session = self.uuid()
        self.agent_run = self.token(26, CROCKFORD)
        self.ids = Ids(session=self.session, agent_run=self.agent_run)
        self.disk = Files()
        self.commands: list[Command] = []
        self.savers: list[Callable[[Files], None]] = []

    def tick(self, low: int = 2, high: int = 40) -> int:
        """Advance the clock by a random number of milliseconds, and return the new time."""
        self.now += self.random.randint(low, high)
        return self.now

    def stamp(self) -> str:
        return iso(self.tick())

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def token(self, length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
        return "".join(self.random.choices(alphabet, k=length))

    def hex(self, length: int) -> str:
        return self.token(length, "0123456789abcdef")

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def ulid(self) -> str:
        time = "".join(CROCKFORD[self.now >> shift & 31] for shift in range(45, -1, -5))
        return time + self.token(16, CROCKFORD)

    def url(self) -> str:
        return f"http://127.0.0.1:{self.random.randint(33_000, 60_000)}"

    def fake_secret(self) -> str:
        """A string shaped like a provider key, assembled here so that no source file contains such a key."""
        return "-".join(["sk", "ant", "api03", "FAKE" + self.token(60)])

    def run(self, argv: list[str], output: Any, exit_code: int = 0, stdin: Json | None = None) -> None:
        """Save a command's output under `cli/`, listed in `cli/commands.jsonl`."""
        self.commands.append(Command(argv, output, exit_code, stdin))

    def declare(
        self, name: str, path: str, lane: str, permutations: list[str], flows: list[str], **more: Any
    ) -> None:
        self.ids["scenario"] = name
        claims = {"permutationIds": permutations, "flowIds": flows}
        self.disk.put(
            "scenario.json", {"scenarioId": name, "primaryPath": path, "lane": lane} | claims | more
        )

    def redaction_report(self) -> None:
        """Write a redaction report that lists each variable whose value is the placeholder so far."""
        masked = [
            {"file": path, "name": line.split('"')[1], "action": "masked"}
            for path, content in sorted(self.files().items())
            if isinstance(content, str) and content.startswith("{\n")
            for line in content.split("\n")
            if line.rstrip(",").endswith(f': "{REDACTED}"')
        ]
        report = {
            "scenarioId": self.ids.scenario,
            "generatedAt": iso(self.tick(300, 2000)),
            "status": "completed",
            "rules": ["credential-variable-names"],
            "redactions": masked,
        }
        self.disk.put(f"redaction-report-{self.ids.scenario}.json", report)

    def files(self) -> Files:
        """Everything written so far, as a fresh copy."""
        files = self.disk.copy()
        for save in self.savers:
            save(files)
        self._save_commands(files)
        files.ids = Ids({key: v.copy() if isinstance(v, list) else v for key, v in self.ids.items()})
        return files

    def _save_commands(self, files: Files) -> None:
        for number, command in enumerate(self.commands, 1):
            stem = f"{number:02}-{command.argv[1].replace(':', '-')}"
            name = stem + (".stdout.txt" if isinstance(command.output, str) else ".json")
            files.put(f"cli/{name}", command.output)
            if command.stdin is not None:
                files.put(f"cli/{stem}.stdin.json", compact(command.stdin) + "\n")
            entry = present(stdout=name, argv=command.argv, exitCode=command.exit_code)
            files.append("cli/commands.jsonl", compact(entry) + "\n")


class Writer:
    """Writes one producer's evidence into a world; without one, into a new world of its own."""

    def __init__(self, world: World | None = None) -> None:
        self.world = world or World()
        self.world.savers.append(self.save)

    def save(self, files: Files) -> None:
        """Add the files that depend on the whole history."""

    def files(self) -> Files:
        return self.world.files()

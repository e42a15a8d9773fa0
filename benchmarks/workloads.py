"""The evidence to measure on. Each workload is written once, and kept."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import builder
from benchmarks.content import AREAS, Content
from benchmarks.gateway_log import write_log
from benchmarks.transcripts import SESSIONS, write_sessions
from builder import FAULTS, SdkRun, World, shell_result, stack
from builder.nights import night
from builder.world import DAY_MS

_WRITERS = ("content.py", "gateway_log.py", "transcripts.py", "workloads.py")


def write_store(folder: Path, runs: int) -> None:
    """Completed SDK runs of 100 files each."""
    for seed in range(runs):
        world = World(seed)
        run = SdkRun(world, process=f"{world.pick(*AREAS)}/maintain").create()
        for number in range(23):
            if number % 8 == 0:
                run.log(f"Starting stage {number // 8 + 1}")
            run.task(
                f"{world.pick('fix', 'test', 'review')}-{world.pick(*AREAS)}", world.pick("agent", "shell")
            )
        run.complete().files().write(folder)


def write_project(folder: Path, runs: int) -> None:
    """A checkout whose tasks have large prompts and results."""
    world = World(seed=0)
    content = Content(world)

    def code() -> str:
        return content.code(content.size(median=20_000, spread=1.2, most=400_000))

    for _ in range(runs):
        world.now += DAY_MS
        run = SdkRun(world, process=f"{world.pick(*AREAS)}/review", session=world.uuid()).create()
        for area in world.random.sample(AREAS, 8):
            prompt = {"task": content.prose(300), "context": code()}
            effect = run.request(f"review-{area}", agent={"name": "reviewer", "prompt": prompt})
            run.stop_hook().resolve(effect, {"summary": content.prose(200), "patch": code()})
        run.task("settings", "shell", shell_result(0, content.prose(20))).complete().stop_hook()
    world.files().put(".git/HEAD", "ref: refs/heads/main\n").write(folder)


def write_long_run(folder: Path, tasks: int) -> None:
    """One SDK run, in which every second task fails."""
    run = SdkRun(World(seed=0)).create()
    for number in range(tasks):
        # Tasks whose names differ only by a number would count as attempts at one task.
        name = "".join(AREAS[number // len(AREAS) ** place % len(AREAS)] for place in range(3))
        run.task(f"test-{name}", "shell", shell_result(number % 2, "Ran the suite."))
    run.complete().files().write(folder)


def write_matrix(folder: Path, scenarios: int) -> None:
    """Whole-stack scenarios, of which every fourth has a fault."""
    faults = [fault for fault in FAULTS if fault != "bound_to_other_session"]
    for seed in range(scenarios):
        fault = faults[seed // 4 % len(faults)] if seed % 4 == 3 else None
        stack(fault, seed=seed, story_seed=seed).write(folder / f"job-{seed:03}")


def write_nights(folder: Path, nights: int) -> None:
    """Twenty lanes. One night has an outage, one lane is flaky, one broke a week ago, and one broke last night."""
    for number in range(nights):
        lanes = {f"lane-{lane:02}": "Q" if number == nights // 3 and lane < 15 else "." for lane in range(20)}
        lanes["lane-16"] = "S" if number % 4 == 1 else "."
        lanes["lane-17"] = "I" if number >= nights - 7 else "."
        lanes["lane-18"] = "F" if number == nights - 1 else "."
        lanes["lane-19"] = " " if number % 7 == 5 else "."
        night(number, lanes).write(folder / f"night-{number:02}")


class Workloads:
    """The paths of the workloads. A `scale` below 1 shrinks them, to try the benchmarks quickly."""

    def __init__(self, work: Path, scale: float) -> None:
        self.work, self.scale = work, scale
        sources = [
            *map(Path(__file__).with_name, _WRITERS),
            *sorted(Path(builder.__file__).parent.rglob("*.py")),
        ]
        self._source_hash = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]

    def log(self) -> Path:
        return next(self._generate_once("log", write_log, self._scaled(1_000_000)).iterdir())

    def events(self) -> int:
        with self.log().open("rb") as lines:
            return sum(1 for _ in lines)

    def sessions(self, times: int = 1) -> Path:
        """A home folder that contains Claude Code sessions."""
        return self._generate_once("sessions", write_sessions, self._scaled(SESSIONS * times)) / "home"

    def project(self) -> Path:
        return self._generate_once("project", write_project, self._scaled(30))

    def store(self, times: int = 1) -> Path:
        return self._generate_once("store", write_store, self._scaled(200) * times)

    def long_run(self, tasks: int) -> Path:
        return self._generate_once("long-run", write_long_run, self._scaled(tasks))

    def matrix(self, scenarios: int) -> Path:
        return self._generate_once("matrix", write_matrix, scenarios)

    def nights(self) -> list[Path]:
        return sorted(self._generate_once("nights", write_nights, self._scaled(30)).iterdir())

    def usual(self) -> Path:
        return self.matrix(1)

    def _scaled(self, size: int) -> int:
        return max(round(size * self.scale), 1)

    def _generate_once(self, name: str, write: Callable[[Path, int], None], size: int) -> Path:
        folder = self.work / f"{name}-{size}-{self._source_hash}"
        if not folder.exists():
            for outdated in self.work.glob(f"{name}-{size}-*"):
                shutil.rmtree(outdated)
            unfinished = folder.with_suffix(".partial")
            unfinished.mkdir(parents=True)
            write(unfinished, size)
            unfinished.rename(folder)
        return folder

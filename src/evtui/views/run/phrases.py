"""What the explorer and the page say of a run's time and its tasks."""

from collections.abc import Iterator

from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.span import Span, TimeCategory
from evtui.text import duration, iso_time, listing, one_line
from evtui.values import as_text
from evtui.views.run.scale import LongWait, Scale

SPENDERS: dict[TimeCategory, str] = {
    "agent": "agent",
    "shell": "shell",
    "person": "waiting for a person",
    "idle": "idle",
}


def took(millis: int | None) -> str:
    return "" if millis is None else duration(millis)


def began(time: int | None) -> str:
    return iso_time(time)[:16].replace("T", " ") if time else ""


def shares(activity: Activity) -> Iterator[tuple[TimeCategory, str]]:
    """Such as `agent 2.1 h`, for whatever took a minute, or a hundredth of the whole."""
    least = min(sum(activity.time_split.values()) / 100, 60_000)
    for category, millis in activity.time_split.items():
        if millis > least:
            yield category, f"{SPENDERS[category]} {duration(millis)}"


def repeats(activity: Activity) -> str:
    """Each task once, with its number of attempts."""
    last_attempts = {task.task: task for task in activity.retries}
    most_first = sorted(last_attempts.values(), key=lambda task: -task.attempt)
    return listing((f"{one_line(task.title, 40)} ({task.attempt} tries)" for task in most_first), 3)


def all_words(task: Span) -> str:
    """What it was asked and what came back, for a search."""
    return " ".join(f"{block.text} {as_text(block.value)}" for block in task.details())


def attempt(task: Span) -> str:
    return f"try {task.attempt}" if task.attempt > 1 else ""


def compressed(scale: Scale) -> str:
    """Each wait's own length is in the row that it belongs to."""
    total = sum(wait.end - wait.start for wait in scale.waits)
    return f"≈ {duration(total)} compressed" if total else ""


def idle_waits(activity: Activity, scale: Scale) -> list[LongWait]:
    """Those in which no task was open."""
    periods = [task.times for task in activity.every_task if task.times]
    return [wait for wait in scale.waits if not any(start <= wait.start < end for start, end in periods)]

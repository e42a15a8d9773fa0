"""The phrases for a run's time and tasks that the explorer and the HTML page share."""

from collections.abc import Iterator

from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.span import Span, TimeCategory
from evtui.text import duration, iso_time, listing, one_line
from evtui.values import as_text
from evtui.views.run.scale import LongWait, Scale

_CATEGORY_NAMES: dict[TimeCategory, str] = {
    "agent": "agent",
    "shell": "shell",
    "person": "waiting for a person",
    "idle": "idle",
}


def took(millis: int | None) -> str:
    return "" if millis is None else duration(millis)


def start_time(time: int | None) -> str:
    return iso_time(time)[:16].replace("T", " ") if time else ""


def shares(activity: Activity) -> Iterator[tuple[TimeCategory, str]]:
    """Such as `agent 2.1 h`, for each category that took over a minute or over a hundredth of the run."""
    least_millis = min(sum(activity.time_split.values()) / 100, 60_000)
    for category, millis in activity.time_split.items():
        if millis > least_millis:
            yield category, f"{_CATEGORY_NAMES[category]} {duration(millis)}"


def repeats(activity: Activity) -> str:
    """Lists the tasks that were retried, each with its number of attempts."""
    last_attempts = {task.task: task for task in activity.retries}
    most_first = sorted(last_attempts.values(), key=lambda task: -task.attempt)
    return listing((f"{one_line(task.title, 40)} ({task.attempt} tries)" for task in most_first), 3)


def searchable_text(task: Span) -> str:
    """The task's input and output as one text, for searching."""
    return " ".join(f"{block.text} {as_text(block.value)}" for block in task.details())


def attempt(task: Span) -> str:
    return f"try {task.attempt}" if task.attempt > 1 else ""


def compressed(scale: Scale) -> str:
    """The total of the long waits that the axis compresses, such as `≈ 9 h compressed`."""
    total = sum(wait.end - wait.start for wait in scale.waits)
    return f"≈ {duration(total)} compressed" if total else ""


def idle_waits(activity: Activity, scale: Scale) -> list[LongWait]:
    """The long waits during which no task was open."""
    periods = [task.times for task in activity.every_task if task.times]
    return [wait for wait in scale.waits if not any(start <= wait.start < end for start, end in periods)]

"""Gives the paths of an SDK run's folder and session files, for commands typed in the project's folder."""

import posixpath
import re
from pathlib import Path

from evtui.analysis.scenario import Scenario
from evtui.discovery.locations import SDK_FOLDER, with_tilde
from evtui.masking import mask
from evtui.model.hooks.session_state import Lookup
from evtui.model.sdk.runs import SdkRun

PROJECT_RUNS = f"{SDK_FOLDER}/runs"
GLOBAL_RUNS = f"~/{PROJECT_RUNS}"
_GLOBAL_SESSIONS = f"~/{SDK_FOLDER}/state"
_PLAIN_ID = re.compile(r"\w[\w.:@+=-]*")
_SESSIONS_AT_HOME = re.compile(r"(?:/root|(?:[A-Za-z]:)?/(?:home|Users)/[^/]+)/\.a5c/state")


def is_plain_id(id: str) -> bool:
    """True if an ID is safe as a CLI argument: it cannot be read as an option or as a path out of its folder."""
    return _PLAIN_ID.fullmatch(id) is not None


def run_folder(scenario: Scenario, run: SdkRun) -> str:
    """Returns the run folder's path, or "" if the folder was not captured or its original path is unknown."""
    record = run.metadata or run.creation
    if record is None:
        return ""
    levels = 1 if record is run.metadata else 2
    opened = _above(record.path, levels)
    if opened.startswith(("~/", "/")):
        return opened
    on_disk = (
        mask(with_tilde(Path(record.artifact.disk).parents[levels - 1]))[0] if record.artifact.disk else ""
    )
    if posixpath.dirname(on_disk) == GLOBAL_RUNS:
        return on_disk
    above, is_in_store, name = f"/{opened}".rpartition(f"/{PROJECT_RUNS}/")
    if is_in_store:
        return posixpath.join(_shell_path(scenario, above.removeprefix("/")), PROJECT_RUNS, name)
    # The user opened a folder inside `.a5c`, or a runs folder that a variable has moved.
    runs, name = posixpath.split(on_disk or _above(record.artifact.place, levels))
    return f"{PROJECT_RUNS}/{name}" if f"/{runs}".endswith(f"/{PROJECT_RUNS}") else on_disk


def _above(path: str, levels: int) -> str:
    return "/".join(path.split("/")[:-levels])


def _shell_path(scenario: Scenario, folder: str) -> str:
    """Returns `~` if `folder`, which holds a `.a5c`, is a copy of the home folder, else its path in the project."""
    homes, projects = scenario.remember(_folders_with_a5c)
    if folder in homes:
        return "~"
    # Beside a copy of the home folder, the outermost folder with a `.a5c` is a copy of the project.
    outermost = min(projects, key=len, default="")
    is_copy = bool(homes and outermost) and all(f"{each}/".startswith(f"{outermost}/") for each in projects)
    prefix = f"{outermost}/" if is_copy else scenario.remember(_scenario_prefix)
    return f"{folder}/".removeprefix(prefix).strip("/")


def _folders_with_a5c(scenario: Scenario) -> tuple[set[str], set[str]]:
    """Returns the folders with a `.a5c` as (home copies, others). Every release writes `hooks.log` at home."""
    homes, every = set(), set()
    for artifact in scenario.artifacts:
        above, is_inside, rest = f"/{artifact.path}".partition(f"/{SDK_FOLDER}/")
        if is_inside and not artifact.path.startswith(("~/", "/")):
            every.add(folder := above.removeprefix("/"))
            if folder and (rest == "logs/hooks.log" or posixpath.basename(folder) == "home"):
                homes.add(folder)
    return homes, every - homes


def _scenario_prefix(scenario: Scenario) -> str:
    """Returns the path prefix of a scenario that is one of several or is in an archive, else ""."""
    opened = [each for each in scenario.artifacts if not each.path.startswith(("~/", "/"))]
    for folder in (scenario.name, *(each.archive for each in opened[:1])):
        if folder and all(each.path.startswith(f"{folder}/") for each in opened):
            return f"{folder}/"
    return ""


def session_folder(scenario: Scenario, session: str) -> str:
    """Returns the folder where the stop hook last looked for the session file, else the file's, else the default."""
    lines = scenario.sessions.stop_lines.get(session, ())
    checked = [path for line in lines if line.lookup is Lookup.BEGUN for path in line.paths[-1:]]
    if checked and checked[-1].endswith(f"{session}.md"):
        folder = posixpath.dirname(checked[-1].replace("\\", "/"))
        # The evidence may come from another user's home folder.
        return _GLOBAL_SESSIONS if _SESSIONS_AT_HOME.fullmatch(folder) else with_tilde(Path(folder))
    for file in scenario.sessions.files.get(session, ()):
        if file.path.startswith(("~/", "/")) and not file.is_misplaced:
            return file.artifact.folder
    return _GLOBAL_SESSIONS

"""Assigns each artifact to its run folder, replay bundle and scenario."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from operator import attrgetter
from posixpath import commonpath

from evtui.formats import acm
from evtui.formats.generic import UNKNOWN
from evtui.formats.live_stack import LIVE_RESULT, SCENARIO
from evtui.formats.recognition import of_document
from evtui.formats.sdk_runs import JOURNAL, RUN_METADATA
from evtui.record import Artifact, Record
from evtui.sources import rotation, unread
from evtui.sources.archives import FOLDER_ENDINGS
from evtui.store.load import exported

_BELOW_BUNDLE = re.compile(
    rf"(?:^|/)(?:(?:context/augmentations|planner/internal-context)/.+"
    rf"|(?:{acm.ROLE_FOLDERS})/(?:completions/|requests/|responses/)?[^/]+|[^/]+)$",
    re.IGNORECASE,
)
_ARCHIVE_ENDING = re.compile(rf"(?<=[^/])(?:{'|'.join(map(re.escape, FOLDER_ENDINGS))})$", re.IGNORECASE)


def place(
    artifacts: Sequence[Artifact], name: str, paths: Sequence[str], *, each: bool, lanes: bool
) -> dict[str, list[Artifact]]:
    """Sets each artifact's `home`, `ids` and `scenario`, and returns the scenarios.

    `paths` are the user's PATHs. With `lanes`, the evidence may be a matrix whose lanes have nothing that marks a root.
    """
    _name_runs(artifacts)
    bundles = _find_bundles(artifacts)
    roots = _lanes(artifacts, name, bundles) if each else _roots(artifacts, bundles)
    if lanes and not each:
        roots = _with_sdk_lanes(artifacts, roots)
    is_one = len(roots) <= (0 if each else 1)
    apart = _without_evidence(artifacts, paths, is_joined=is_one)
    if is_one and not apart:
        scenarios = {name: list(artifacts)}
    else:
        roots = set() if is_one else {root for root in roots if apart.isdisjoint(_ancestors(root))}
        others = [path for path in paths if path not in apart]
        scenarios = _split(artifacts, roots | apart, others[0] if len(others) == 1 else name)
    scenarios = exported.regrouped(artifacts, scenarios)
    for artifact in artifacts:
        artifact.scenario = None
    for scenario, members in scenarios.items():
        for artifact in members:
            artifact.scenario = scenario
    return scenarios


def join_rotated(artifacts: Sequence[Artifact], first_record: Callable[[Artifact], Record | None]) -> None:
    """Sets `parts` on the files of each rotated log.

    A file is not joined to the previous one if both start with the same record (a copy) or if its `seq` starts at 1 (a
    new log).
    """
    for files in rotation.logs_among(artifacts, attrgetter("path")):
        logs: list[list[Artifact]] = []
        previous = None
        for file in files:
            file.parts = ()
            if (first := first_record(file)) is None:
                continue
            if previous and previous.format is file.format and previous.text != first.text and first.seq != 1:
                logs[-1].append(file)
            else:
                logs.append([file])
            previous = first
        for parts in (log for log in logs if len(log) > 1):
            for file in parts:
                # The first part is the likeliest to name the run.
                file.parts, file.ids = tuple(parts), dict(parts[0].ids)


def _name_runs(artifacts: Sequence[Artifact]) -> None:
    """Takes each SDK run's ID from its `run.json` or first journal event, since its folder may have been renamed."""
    stated: dict[str | None, str] = {}
    for artifact in artifacts:
        if artifact.home and artifact.held and artifact.format in (RUN_METADATA, JOURNAL):
            record = artifact.held[0]
            run_id = record.string("runId|data.runId")
            if run_id and (artifact.format is RUN_METADATA or record.type == "RUN_CREATED"):
                stated.setdefault(artifact.home, run_id)
    for artifact in artifacts:
        if artifact.home in stated and artifact.format.layer == "sdk":
            artifact.ids["sdk_run"] = stated[artifact.home]


def _find_bundles(artifacts: Sequence[Artifact]) -> set[str]:
    """Returns the bundles' root folders. Files that only have a bundle's folder names become unknown again."""
    candidates = defaultdict(list)
    for artifact in artifacts:
        if artifact.format is acm.CHECKPOINT:
            artifact.home = artifact.path
        elif artifact.format.layer == "replay":
            candidates[_BELOW_BUNDLE.sub("", artifact.path, count=1)].append(artifact)
    bundles = set()
    for root, parts in candidates.items():
        formats = {part.format for part in parts}
        proven = any(part.held and of_document(part.held[0].data) is part.format for part in parts)
        if proven or acm.LEDGER in formats or (len(formats) > 2 and acm.GOAL in formats):
            bundles.add(root)
        for part in parts:
            if root in bundles:
                part.home = root
            else:
                part.format, part.ids = UNKNOWN, {}
    return bundles


def _ancestors(path: str) -> Iterator[str]:
    """Yields the folders above a path from the top down, and then the path itself."""
    yield ""
    yield from (path[: slash.start()] for slash in re.finditer("/", path))
    yield path


def _lanes(artifacts: Sequence[Artifact], name: str, bundles: set[str]) -> set[str]:
    """The scenario roots for `--each`: the top-level children, or the children of an archive's one wrapper folder."""
    children = _children(artifacts, "")
    if len(children) != 1 or not _ARCHIVE_ENDING.search(name):
        return children
    (only,) = children
    is_wrapper = only == _ARCHIVE_ENDING.sub("", name) or len(_roots(artifacts, bundles)) > 1
    return (is_wrapper and _children(artifacts, f"{only}/")) or children


def _with_sdk_lanes(artifacts: Sequence[Artifact], roots: set[str]) -> set[str]:
    """Adds sibling folders that each have their own `.a5c`, unless a `home` or a file beside them joins them."""
    known = [a for a in artifacts if a.format is not UNKNOWN]
    above = f"{commonpath([a.folder.lstrip('/') for a in known] or [''])}/".lstrip("/")
    places = [a.path.removeprefix(above).partition("/") for a in known]
    found = {above + child for child, _, below in places if "/.a5c/" in f"/{below}"}
    found -= {folder for root in roots for folder in _ancestors(root)}
    is_one = any(not below or child == "home" or child.startswith(".") for child, _, below in places)
    return roots if is_one or not roots.isdisjoint(_ancestors(above.rstrip("/"))) else roots | found


def _children(artifacts: Sequence[Artifact], above: str) -> set[str]:
    """The folders and archives directly below `above`, even unreadable ones, but not skipped builds or clones."""
    return {
        above + a.path.removeprefix(above).partition("/")[0]
        for a in artifacts
        if a.path.startswith(above)
        if "/" in a.path.removeprefix(above)
        or a.archive == a.path
        or a.note in (unread.EMPTY, unread.UNREADABLE)
    }


def _without_evidence(artifacts: Sequence[Artifact], paths: Sequence[str], *, is_joined: bool) -> set[str]:
    """The PATHs with no recognised file. With `is_joined`, readable text in an unknown format counts as evidence."""
    if not paths:
        return set()
    with_evidence = {
        above
        for a in artifacts
        if a.format is not UNKNOWN or (is_joined and a.count and not a.problem)
        for above in _ancestors(a.path)
    }
    return set(paths) - with_evidence


def _roots(artifacts: Sequence[Artifact], bundles: set[str]) -> set[str]:
    roots = bundles | {a.folder for a in artifacts if a.format is SCENARIO or a.format is LIVE_RESULT}
    siblings = defaultdict(set)
    for archive in {a.archive for a in artifacts if a.archive}:
        for ancestor in _ancestors(archive):
            if ancestor == archive or _ARCHIVE_ENDING.search(ancestor):
                siblings[ancestor.rpartition("/")[0]].add(ancestor)
    roots.update(*(archives for archives in siblings.values() if len(archives) > 1))
    return {root for root in roots if next(above for above in _ancestors(root) if above in roots) == root}


def _split(artifacts: Sequence[Artifact], roots: set[str], name: str) -> dict[str, list[Artifact]]:
    members = defaultdict(list)
    for artifact in artifacts:
        members[next((above for above in _ancestors(artifact.path) if above in roots), None)].append(artifact)
    scenarios: dict[str, list[Artifact]] = {}
    for root in sorted(roots):
        scenarios[_unused(_ARCHIVE_ENDING.sub("", root), scenarios)] = members[root]
    if any(a.format is not UNKNOWN or a.problem for a in members[None]):
        scenarios[_unused(name, scenarios)] = members[None]
    return scenarios


def _unused(name: str, taken: dict[str, list[Artifact]]) -> str:
    numbered = (f"{name} ({number})" for number in count(2))
    return next(candidate for candidate in chain([name], numbered) if candidate not in taken)

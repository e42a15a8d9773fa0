"""Lists the evidence that a verdict does not cover."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.model import files
from evtui.sources import unread
from evtui.text import count, listing

_NAME_IT = "To include one, give its path to evtui."
_IGNORED_BY_GIT = "Copy a run's folder whole, since its .gitignore leaves out state/ and blobs/."
_ONLY_SEARCHED = "Other formats can only be searched and queried."
_REMEDIES = {
    unread.EMPTY: "",
    unread.UNKNOWN_LOG: _ONLY_SEARCHED,
    unread.UNREADABLE: "Make them readable, or unpack them, to include them.",
}
_TITLES = {
    unread.FIXTURES: "fixtures or examples",
    unread.DEPENDENCY: "dependencies",
    unread.CLONE: "other clones",
    unread.EXPORT: "exports",
    unread.ARCHIVE: "archives that are large or cannot be opened",
    unread.LINK: "links",
    unread.UNREADABLE: "files or folders that cannot be read",
    unread.UNKNOWN_LOG: "files in no known format",
    unread.EMPTY: "empty folders",
}


class NotJudged(NamedTuple):
    kind: str
    """A plural phrase, such as `other clones`."""
    name: str
    """A path or an ID. Empty if `kind` is the whole description."""
    remedy: str


def not_judged(scenario: Scenario) -> Iterator[NotJudged]:
    """Yields what the scenario's verdict does not cover, including files that are in no scenario."""
    whole = scenario.whole
    store = scenario.store
    others = {
        "other run": len(whole.sdk_runs + whole.bundles) - len(scenario.sdk_runs + scenario.bundles),
        "other session": len(whole.session_logs) - len(scenario.session_logs),
    }
    for noun, number in others.items():
        if number:
            yield NotJudged(count(number, noun), "", "Leave out --run to judge them all.")
    artifacts = [*whole.artifacts, *(artifact for artifact in store.artifacts if artifact.scenario is None)]
    for artifact in artifacts:
        # An empty folder matters only where it could be one of several lanes.
        if artifact.note in _TITLES and (artifact.note != unread.EMPTY or len(store.scenarios) > 1):
            yield NotJudged(_TITLES[artifact.note], artifact.path, _REMEDIES.get(artifact.note, _NAME_IT))
    for name in map(store.secrets.name, store.source.not_downloaded):
        yield NotJudged(
            "artifacts that were not downloaded",
            name,
            "--artifact takes any that has not expired or been archived.",
        )
    if home := store.source.additions:
        yield from (NotJudged(store.secrets.name(phrase), "", _NAME_IT) for phrase in home.unread)
    for run in scenario.sdk_runs:
        if run.home is None:
            yield NotJudged(
                "runs whose folder was not captured", run.id, "Add the .a5c folder that holds a run."
            )
        elif run.lacks_results:
            yield NotJudged("results that were not captured", f"run {run.id}", _IGNORED_BY_GIT)
    for artifact in files.in_no_known_format(whole, artifacts):
        yield NotJudged(_TITLES[unread.UNKNOWN_LOG], artifact.path, _ONLY_SEARCHED)


def in_one_line(omissions: Iterable[NotJudged]) -> str:
    """Returns the "Not judged: ..." line with its remedies, or "" if everything was judged."""
    names: dict[str, list[str]] = defaultdict(list)
    remedies: dict[str, None] = {}
    for each in dict.fromkeys(omissions):
        names[each.kind] += filter(None, [each.name])
        remedies[each.remedy] = None
    kinds = (f"{kind} ({listing(listed, 2)})" if listed else kind for kind, listed in names.items())
    return " ".join(filter(None, [f"Not judged: {'; '.join(kinds)}.", *remedies])) if names else ""

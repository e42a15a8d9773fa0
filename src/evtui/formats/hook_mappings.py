"""What each hooks-mux adapter does with a native event, in the May and August 2026 releases."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import orjson

from evtui.values import Object

VERSIONS = ("may", "aug")


@dataclass(frozen=True, slots=True)
class EventMapping:
    phase: str
    support_level: str
    can_block: bool
    deny_printed_as: str | None
    """The decision printed on stdout when a handler denies. None if the denial is not printed."""


@cache
def _table() -> Object:
    table: Object = orjson.loads(Path(__file__).with_suffix(".json").read_bytes())
    return table


def _adapters(name: str, version: str | None) -> list[Object]:
    releases = (_table()["versions"][release] for release in VERSIONS if not version or release == version)
    return [adapters[name] for adapters in releases if name in adapters]


def is_known(adapter: str) -> bool:
    return bool(_adapters(adapter, None))


def mappings(adapter: str, event: str, version: str | None = None) -> list[EventMapping]:
    """The event's mapping in one release, or by default in each release. Empty if the event has no mapping."""
    return [
        EventMapping(*known["events"][event])
        for known in _adapters(adapter, version)
        if event in known["events"]
    ]


@cache
def events_of(adapter: str, phase: str) -> tuple[str, ...]:
    """The native events that map to a phase, in any release."""
    releases = _adapters(adapter, None)
    return tuple(
        {name: None for known in releases for name, event in known["events"].items() if event[0] == phase}
    )


def session_sources(adapter: str, version: str | None = None) -> list[str]:
    """The CLI's sources of the session ID, in order of priority: `flag`, `env.X`, `raw.x` or `derived:<source>`."""
    known = _adapters(adapter, version)
    return list(known[-1]["normalizers"][0]["execution"]["sessionId"]) if known else []


def is_derived(session: str) -> bool:
    """True if an adapter made the session ID by hashing a folder, or invented it at bootstrap."""
    prefixes = "|".join(_table()["derivedPrefixes"].values())
    return bool(re.fullmatch(rf"(?:{prefixes})[0-9a-f]{{16}}|bootstrap-\d{{13}}", session))


def renames(adapter: str, event: str, version: str | None = None) -> dict[str, list[str]]:
    """Maps each field of the native payload to its possible fields in the normalized event, the CLI's choice first."""
    targets: dict[str, list[str]] = {}
    for known in _adapters(adapter, version):
        for normalizer in known["normalizers"]:
            special = normalizer.get("byEvent", {}).get(event, {})
            sources = {
                f"execution.{field}": options
                for field, options in (normalizer["execution"] | special.get("execution", {})).items()
            }
            picked = special.get("payload", normalizer["payload"]).get("fields", {})
            sources |= {f"payload.{field}": s if isinstance(s, list) else [s] for field, s in picked.items()}
            for target, options in sources.items():
                for option in options:
                    if option.startswith("raw.") and target not in targets.setdefault(option[4:], []):
                        targets[option[4:]].append(target)
    return targets

"""Healthy evidence in which one field has another name, as after an upgrade of its producer."""

import json

from builder import seal
from evtui.formats.reading import read


def _paths(value, above=(), depth=4):
    if isinstance(value, dict) and depth:
        for key, child in value.items():
            yield (*above, key)
            yield from _paths(child, (*above, key), depth - 1)
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, above, depth)


def _rename(value, path):
    if isinstance(value, list):
        for item in value:
            _rename(item, path)
    elif isinstance(value, dict) and path[0] in value:
        if path[1:]:
            _rename(value[path[0]], path[1:])
        else:
            value[f"{path[0]}V2"] = value.pop(path[0])


def _parsed(files):
    """The path, format and JSON values of each file that is all JSON."""
    for path, text in files.items():
        if isinstance(text, str) and text.startswith("{"):
            format, pieces = read(path, text)
            if all(piece.is_json for piece in pieces):
                yield path, format.name, [piece.text for piece in pieces]


def fields(files):
    """Each format's name with each path in its records."""
    found = (
        (name, path)
        for _, name, texts in _parsed(files)
        for text in texts
        for path in _paths(json.loads(text))
    )
    return [(name, path) for name, path in dict.fromkeys(found) if path != ("checksum",)]


def renamed(files, format, field):
    changed = files.copy()
    for path, name, texts in _parsed(files):
        if name != format:
            continue
        records = [json.loads(text) for text in texts]
        _rename(records, field)
        if format == "journal":
            del records[0]["checksum"]
            changed[path] = seal(records[0])
        else:
            changed[path] = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    return changed

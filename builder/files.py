"""Evidence held in memory, with the small edits that tests use to damage it."""

import json
import zipfile
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]
Edit = Callable[[Any], object]


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def ndjson(values: Iterable[Any]) -> str:
    return "".join(compact(value) + "\n" for value in values)


def present(**fields: Any) -> Json:
    """The fields that are not None, as JavaScript omits undefined fields from JSON."""
    return {key: value for key, value in fields.items() if value is not None}


class Ids(dict[str, Any]):
    """The identifiers that a scenario used, as keys or as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"no ID {name!r} in this scenario; it has {', '.join(self)}")
        return self[name]


class Files(dict[str, str | bytes]):
    """Relative path -> content. Edits work in place and return self, so they chain.

    A pattern is a path, or a glob (`*` crosses folders) of the whole path or of any tail of it.
    A pattern that must name a file and does not raises LookupError, so no edit is silently lost.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.ids = Ids()

    def glob(self, pattern: str) -> list[str]:
        if pattern in self:
            return [pattern]
        return sorted(p for p in self if fnmatchcase(p, pattern) or fnmatchcase(p, f"*/{pattern}"))

    def find(self, pattern: str) -> str:
        """The only path that matches. Raises LookupError if none or several do."""
        paths = self._require_matches(pattern)
        if len(paths) > 1:
            raise LookupError(f"{pattern!r} matches {len(paths)} files: {', '.join(paths)}")
        return paths[0]

    def text(self, pattern: str) -> str:
        content = self[self.find(pattern)]
        return content if isinstance(content, str) else content.decode()

    def json(self, pattern: str) -> Any:
        return json.loads(self.text(pattern))

    def lines(self, pattern: str) -> list[Any]:
        """The parsed lines of an NDJSON file."""
        return [json.loads(line) for line in self.text(pattern).split("\n") if line]

    def put(self, path: str, value: Any) -> Self:
        """Add a file: text or bytes as they are, anything else as indented JSON."""
        self[path] = value if isinstance(value, str | bytes) else pretty(value)
        return self

    def append(self, path: str, text: str) -> Self:
        self[path] = (self.text(path) if path in self else "") + text
        return self

    def edit_json(self, pattern: str, edit: Edit) -> Self:
        """Let `edit` mutate the document of each matching file. Checksums are not renewed."""
        for path in self._require_matches(pattern):
            text = self.text(path)
            document = json.loads(text)
            edit(document)
            self[path] = pretty(document) if "\n" in text.strip() else compact(document)
        return self

    def edit_line(self, pattern: str, line: int | str, edit: Edit) -> Self:
        """Let `edit` mutate one NDJSON line, chosen by number (from 1, or -1) or by text (first match)."""
        path, lines, index = self._locate(pattern, line)
        document = json.loads(lines[index])
        edit(document)
        lines[index] = compact(document)
        return self._rewrite(path, lines)

    def remove_line(self, pattern: str, line: int | str) -> Self:
        path, lines, index = self._locate(pattern, line)
        del lines[index]
        return self._rewrite(path, lines)

    def replace(self, old: str, new: str, pattern: str = "*") -> Self:
        """Replace text in the matching text files."""
        matching = [
            p for p in self._require_matches(pattern) if isinstance(self[p], str) and old in self.text(p)
        ]
        if not matching:
            raise LookupError(f"no file matching {pattern!r} holds {old!r}")
        for path in matching:
            self[path] = self.text(path).replace(old, new)
        return self

    def remove(self, *patterns: str) -> Self:
        for path in {path for pattern in patterns for path in self._require_matches(pattern)}:
            del self[path]
        return self

    def keep(self, *patterns: str) -> Self:
        for path in set(self) - {path for pattern in patterns for path in self._require_matches(pattern)}:
            del self[path]
        return self

    def rename(self, pattern: str, path: str) -> Self:
        self[path] = self.pop(self.find(pattern))
        return self

    def merge(self, other: "Files", prefix: str = "") -> Self:
        """Add another scenario's files, under `prefix` if given. Existing IDs take precedence."""
        folder = f"{prefix.rstrip('/')}/" if prefix else ""
        self.update({folder + path: content for path, content in other.items()})
        self.ids = Ids(other.ids | self.ids)
        return self

    def copy(self) -> "Files":
        return Files().merge(self)

    def encoded(self) -> dict[str, bytes]:
        return {p: c.encode() if isinstance(c, str) else c for p, c in sorted(self.items())}

    def write(self, folder: Path | str) -> Path:
        root = Path(folder)
        root.mkdir(parents=True, exist_ok=True)
        for path, content in self.encoded().items():
            target = root / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        return root

    def zip(self, path: Path | str) -> Path:
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(target, "w") as archive:
            for name, content in self.encoded().items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return target

    def _require_matches(self, pattern: str) -> list[str]:
        if paths := self.glob(pattern):
            return paths
        raise LookupError(f"no file matches {pattern!r}")

    def _locate(self, pattern: str, line: int | str) -> tuple[str, list[str], int]:
        path = self.find(pattern)
        lines = self.text(path).removesuffix("\n").split("\n")
        if isinstance(line, int):
            if not 0 < abs(line) <= len(lines):
                raise LookupError(f"{path} has no line {line}")
            return path, lines, line - 1 if line > 0 else line
        for index, text in enumerate(lines):
            if line in text:
                return path, lines, index
        raise LookupError(f"no line of {path} holds {line!r}")

    def _rewrite(self, path: str, lines: list[str]) -> Self:
        self[path] = "\n".join(lines) + ("\n" if self.text(path).endswith("\n") else "")
        return self

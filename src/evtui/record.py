"""The `Artifact` and `Record` classes: a loaded file, and one event, document or line in a file."""

from dataclasses import dataclass, field

from evtui import values
from evtui.formats.format import Format
from evtui.formats.sdk_runs import JOURNAL
from evtui.formats.summary import summarise
from evtui.sources import unread
from evtui.values import Json

_UNPARSED: Json = object()


@dataclass(eq=False, slots=True)
class Artifact:
    number: int
    path: str
    place: str
    """`path`, prefixed with the nearest parent folders of what the user opened, which may name its run or role."""
    format: Format
    disk: str | None = None
    archive: str | None = None
    problem: str | None = None
    """Why the file could not be read, or could be read only in part."""
    note: str | None = None
    """Why the file's content was not read, such as `binary` or `credentials`. A failure to read is a `problem`."""
    script: bytes | None = None
    """The start of a script in an archive, not yet masked."""
    count: int = 0
    problems: int = 0
    """The number of records that have a `problem`."""
    ids: dict[str, str] = field(default_factory=dict)
    """Identifiers, by kind, that apply to every record. They come from the path or the folder's metadata."""
    seq: int | None = None
    """The sequence number in the file's name."""
    home: str | None = None
    """The run folder or replay bundle that the file belongs to."""
    scenario: str | None = None
    held: list["Record"] | None = None
    """The records of a small file, which the model would otherwise fetch and parse again."""
    is_indexed: bool = False
    """True for a long log, whose lines are indexed and stay in the file."""
    parts: "tuple[Artifact, ...]" = ()
    """For a part of a rotated log, all the files of that log, oldest first."""

    @property
    def log(self) -> "Artifact":
        """The file that represents the whole log: the newest part of a rotated log, or else this file."""
        return self.parts[-1] if self.parts else self

    @property
    def log_files(self) -> "tuple[Artifact, ...]":
        return self.parts or (self,)

    @property
    def has_events(self) -> bool:
        """True if this file represents a log that has at least one readable record."""
        return self.log is self and any(file.count > file.problems for file in self.log_files)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def holds_credentials(self) -> bool:
        return self.note == unread.CREDENTIALS

    @property
    def is_journal(self) -> bool:
        return self.format is JOURNAL

    @property
    def stream(self) -> str | None:
        """The path within which `seq` orders the records: the log's, or for a journal the folder's."""
        if "<seq>" in self.format.path_captures:
            return self.folder or "."
        return self.log.path if self.parts or self.count > 1 or self.format.syntax == "lines" else None

    @property
    def scope(self) -> str | None:
        """The SDK run or replay bundle within which the file's task, step and plan identifiers are unique."""
        return (self.home or ".") if self.format.layer == "replay" else self.ids.get("sdk_run")


class Record:
    """One event, document or line. `text` is masked; `data` is its JSON value, or None."""

    __slots__ = ("_data", "artifact", "id", "is_json", "line", "problem", "seq", "text", "ts", "type")

    def __init__(
        self,
        id: int,
        artifact: Artifact,
        line: int,
        seq: int | None,
        ts: int | None,
        type: str | None,
        text: str,
        is_json: bool,
        problem: str | None,
        data: Json = _UNPARSED,
    ) -> None:
        self.id, self.artifact, self.line = id, artifact, line
        self.seq, self.ts, self.type = seq, ts, type
        self.text, self.is_json, self.problem, self._data = text, is_json, problem, data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and other.id == self.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<Record {self.id} {self.path}:{self.line}>"

    @property
    def data(self) -> Json:
        if self._data is _UNPARSED:
            try:
                self._data = values.parse(self.text)[0] if self.is_json else None
            except ValueError:
                self._data = None  # DuckDB accepts a few numbers that orjson rejects.
        return self._data

    @property
    def path(self) -> str:
        return self.artifact.path

    @property
    def format(self) -> Format:
        return self.artifact.format

    @property
    def summary(self) -> str:
        return summarise(self.format, self.type, self.data, self.text)

    def get(self, paths: str) -> Json:
        return values.dig(self.data, paths)

    def string(self, paths: str) -> str:
        return values.string(self.data, paths)

"""The errors that evtui raises on purpose."""


class EvtuiError(Exception):
    """A command cannot run. The message is written for the user."""


class QueryError(EvtuiError):
    """DuckDB refused a query."""


class Cancelled(EvtuiError):
    """Loading or a query was interrupted."""


class LimitError(EvtuiError):
    """Evidence exceeds a bound in `evtui.limits`."""


class NoSpace(EvtuiError):
    """The temporary folder is full."""

    def __init__(self) -> None:
        super().__init__("no space left in the temporary folder; free some, or set TMPDIR to another")


class EvidenceChanged(EvtuiError):
    """A long log no longer has the lines that were indexed."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} has changed or was removed since it was read; open it again, or use --follow"
        )


class TermError(EvtuiError):
    """A term of a search or a filter cannot be understood."""

    def __init__(self, term: str, why: str) -> None:
        super().__init__(f"{term}: {why}")

"""The errors that evtui raises on purpose."""


class EvtuiError(Exception):
    """A command cannot run. The message is written for the user."""


class QueryError(EvtuiError):
    """DuckDB refused a query."""


class Cancelled(EvtuiError):
    """Loading or a query was interrupted."""


class LimitError(EvtuiError):
    """Evidence is past one of `evtui.limits`."""

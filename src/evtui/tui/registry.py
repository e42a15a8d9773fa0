"""Every view, by the name of its module in `tui/views/`. Nothing is imported here, so `--help` stays quick."""

TABS = (
    "findings",
    "graph",
    "timeline",
    "hooks",
    "replay",
    "files",
    "sql",
    "run",
)
"""In the order of their number keys. `--view` takes any of them."""

FOR_SEVERAL_SCENARIOS = ("overview", "comparison")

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
"""The views with a tab, in the order of their number keys. `--view` accepts any of these names."""

FOR_SEVERAL_SCENARIOS = ("overview", "comparison")

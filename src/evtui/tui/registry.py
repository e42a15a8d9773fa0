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

TERMS = {
    "timeout retry": "Both words. Case matters only in a word with a capital",
    '"exit code 1"': "A phrase",
    "timeout|refused": "Either word. OR joins any two terms",
    "/code [1-9]/": "A regular expression, also as a field's value",
    "!delta": "Without the word; status!=ok is without such a field",
    "toolName=Bash": "A field at any depth whose value starts so; event.toolName fixes the path",
    "layer=gateway": "Also type, format, path and tool; tool=shell is any harness's shell",
    "session=04d9": "Names an identifier: also run, call, effect, task and the other kinds",
    "ts>17:06": "A time in UTC: also ts=17:06..17:10 and ts<2026-03-04T17:06",
    "exitCode>0": "A number: also seq=10..20 and line<5",
}
"""The terms of a search or a filter, for the explorer's help and the command line's."""

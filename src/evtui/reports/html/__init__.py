"""The report as one static page, for someone without evtui."""

from evtui.reports.html.page import render

__all__ = ["render"]

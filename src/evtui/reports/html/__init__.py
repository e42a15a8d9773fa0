"""The report as one static page, for someone without evtui."""

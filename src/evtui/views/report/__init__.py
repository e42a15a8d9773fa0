"""The report as plain values, laid out once for every format, the Findings view and the overview."""

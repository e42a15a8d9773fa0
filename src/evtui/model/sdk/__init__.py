"""The Babysitter SDK's runs, their journals and their effects.

An SDK run executes a process: a workflow written in JavaScript, not an OS process. Each task, breakpoint or sleep that
the process requests is an effect, and the journal records the requests and their results.
"""

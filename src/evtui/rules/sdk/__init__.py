"""Rules for Babysitter SDK runs that ended badly, never ended, or had errors along the way.

Here a "process" is the workflow that a run executes, unless the text is about a lock's owner.
"""

"""Start a command in a real terminal, wait for the explorer's root cause, and quit it.

Usage: drive_explorer.py EVTUI PATH
"""

import fcntl
import os
import pty
import select
import struct
import sys
import termios
import time

_PATIENCE_SECONDS = 300


def drive(command, until, keys, environment=None):
    """The exit code and all that was drawn. The keys are sent once `until` is on the screen."""
    child, terminal = pty.fork()
    if not child:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 120, 0, 0))
        os.execvpe(command[0], command, os.environ | {"TERM": "xterm-256color"} | (environment or {}))
    drawn, deadline = b"", time.monotonic() + _PATIENCE_SECONDS
    while select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
        try:
            drawn += os.read(terminal, 65536)
        except OSError:
            break
        if keys and until in drawn:
            os.write(terminal, keys)
            keys = b""
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), drawn


if __name__ == "__main__":
    code, drawn = drive(sys.argv[1:], b"AGENT_SESSION_ID", b"q")
    if code or b"AGENT_SESSION_ID" not in drawn:
        sys.exit(f"the explorer exited with {code} after drawing: {drawn[-2000:]!r}")

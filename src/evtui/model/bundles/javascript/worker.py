"""The child process that runs QuickJS. It answers each line on stdin with one line, and imports nothing of evtui."""

import faulthandler
import importlib
import sys
from pathlib import Path

_CPU_SECONDS, _WALL_SECONDS = 0.5, 3
_MEMORY, _STACK = 256 << 20, 512 << 10


def main() -> None:
    sys.path.append(sys.argv[1])
    quickjs = importlib.import_module("quickjs")
    source = Path(__file__).with_name("evaluate.js").read_text(encoding="utf-8")
    for request in sys.stdin.buffer:
        # This watchdog is a thread of its own that needs no lock, so it works while the engine is stuck.
        faulthandler.dump_traceback_later(_WALL_SECONDS, exit=True)
        context = quickjs.Context()
        context.set_memory_limit(_MEMORY)
        context.set_max_stack_size(_STACK)
        context.set_time_limit(_CPU_SECONDS)
        try:
            answer = str(context.eval(source)(request.decode()))
        except (quickjs.JSException, MemoryError):
            answer = "null"
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(answer.replace("\n", " ").encode(errors="replace") + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()

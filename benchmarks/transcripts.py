"""Claude Code sessions in the proportions of 273 that entireio/cli published.

The published sessions are 350 MB in 95,676 lines, with 18,550 tool calls. Half the lines are under 1 kB,
one in ten is over 6 kB, one in a hundred over 51 kB, and five are damaged.
"""

from pathlib import Path

from benchmarks.content import AREAS, Content
from builder import ClaudeSession, World
from builder.files import compact

SESSIONS = 273
_LAST_CALLS = 3
"""The last calls of a session succeed, as they do when its work ends well."""
_CALLS_PER_PROMPT = 8
_DAMAGED_EVERY, _SECRET_EVERY = 55, 90


def write_sessions(folder: Path, sessions: int) -> None:
    """Writes the sessions under `home/`, ten to a project."""
    content = Content(World(seed=0))
    for number in range(sessions):
        world = World(seed=number + 1)
        world.cwd = f"/home/dev/project-{number // 10}"
        session = ClaudeSession(world)
        calls = content.size(median=45, spread=0.9, most=600) + 1
        for call in range(calls):
            if call % _CALLS_PER_PROMPT == 0:
                _next_prompt(session, content, is_first=call == 0)
            _add_tool_call(session, content, may_fail=call < calls - _LAST_CALLS)
        if number % _SECRET_EVERY == 0:
            session.shell("cat .env", content.settings())
        lines = list(map(compact, session.say(content.prose(80)).rows))
        if number % _DAMAGED_EVERY == 0:
            lines.insert(len(lines) // 2, lines[len(lines) // 2][:150])
        (folder / session.path).parent.mkdir(parents=True, exist_ok=True)
        (folder / session.path).write_text("\n".join([*lines, ""]), encoding="utf-8")


def _next_prompt(session: ClaudeSession, content: Content, *, is_first: bool) -> None:
    if not is_first:
        session.say(content.prose(content.size(median=90, spread=0.8, most=2000) + 1))
    session.prompt(content.prose(content.size(median=30, spread=1.2, most=3000) + 1))


def _add_tool_call(session: ClaudeSession, content: Content, *, may_fail: bool) -> None:
    """Adds one tool call. Its result holds the text twice, and an edit's result holds the whole file."""
    world = session.world
    path = f"{session.cwd}/src/{world.pick(*AREAS)}.py"
    if world.random.random() < 0.8:
        thought = content.prose(content.size(median=70, spread=0.9, most=2000) + 1)
        session.respond({"type": "thinking", "thinking": thought, "signature": world.token(400)})
    tool = world.random.choices(("Bash", "Read", "Edit"), weights=(5, 3, 2))[0]
    if tool == "Bash":
        call = session.start(f"grep -n -C 9 {content.prose(1)} {path}")
        output = content.code(content.size(median=600, spread=1.3, most=30_000))
        details = {"stdout": output, "stderr": "", "interrupted": False}
    elif tool == "Read":
        call = session.call("Read", {"file_path": path})
        whole = content.code(content.size(median=4500, spread=1.3, most=450_000))
        output = "\n".join(f"{number:6}→{line}" for number, line in enumerate(whole.split("\n"), 1))
        details = {"type": "text", "file": {"filePath": path, "content": whole}}
    else:
        old, new = content.code(300), content.code(500)
        call = session.call("Edit", {"file_path": path, "old_string": old, "new_string": new})
        whole = content.code(content.size(median=18_000, spread=1.0, most=900_000))
        output, details = f"Updated {path}.", {"oldString": old, "newString": new, "originalFile": whole}
    for _ in range(world.random.randint(1, 3)):
        data = {
            "type": "bash_progress",
            "output": content.code(content.size(median=200, spread=1.2, most=9000)),
        }
        session.row("progress", data=data, parentToolUseID=call)
    session.result(call, output, is_error=world.random.random() < 0.05 and may_fail, toolUseResult=details)

"""A project and a home folder in which the real Babysitter SDK works."""

import json
import os
import subprocess
import sys
from pathlib import Path

SESSION = "11111111-2222-4333-8444-555555555555"
OTHER_SESSION = "99999999-8888-4777-8666-555555555555"
TWO_TASKS = "await ctx.task(step('draft'), {}); await ctx.task(step('publish'), {}); return {};"

_PROCESS = """
const {{ defineTask }} = require('@a5c-ai/babysitter-sdk');
const step = (name) => defineTask(name, () => ({{ kind: 'agent', title: name, agent: {{ name }} }}));
exports.process = async (inputs, ctx) => {{ {body} }};
"""


class Project:
    def __init__(self, root, installed):
        self.folder, self.home = root / "my app's", root / "home"
        (self.folder / ".git").mkdir(parents=True)
        self.home.mkdir()
        programs = [
            str(installed / "node_modules/.bin"),
            str(Path(sys.executable).parent),
            os.environ["PATH"],
        ]
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(programs),
            "NODE_PATH": str(installed / "node_modules"),
        }
        self.run = None

    def call(self, *words, env=None, cwd=None, input=""):
        return subprocess.run(
            list(map(str, words)),
            cwd=cwd or self.folder,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def write_process(self, body):
        (self.folder / "notes.cjs").write_text(_PROCESS.format(body=body))

    def create(self, body=TWO_TASKS, *, session=SESSION):
        self.write_process(body)
        options = (
            "--process-id",
            "notes",
            "--entry",
            "notes.cjs#process",
            "--harness",
            "claude-code",
            "--json",
        )
        env = {"BABYSITTER_SESSION_ID": session} if session else {}
        created = self.call("babysitter", "run:create", *options, env=env)
        self.run = self.folder / json.loads(created.stdout)["runDir"]
        return self

    def iterate(self):
        """The tasks that the run waits on, or else its status, which is `refused` if the SDK could not load it."""
        ran = self.call("babysitter", "run:iterate", self.run, "--json")
        if not ran.stdout.strip():
            return "refused"
        printed = json.loads(ran.stdout)
        return [action["taskId"] for action in printed.get("nextActions", [])] or printed["status"]

    def events(self, type=""):
        files = sorted((self.run / "journal").glob("0*.json"))
        return [file for file in files if f'"type": "{type}' in file.read_text()]

    @property
    def effect(self):
        return json.loads(self.events("EFFECT_REQUESTED")[-1].read_text())["data"]["effectId"]

    def post(self, value=None, *, error=None):
        options = ("--status", "ok", "--value-inline", json.dumps(value or {}))
        if error:
            (self.home / "error.json").write_text(json.dumps({"name": "Error", "message": error}))
            options = ("--status", "error", "--error", self.home / "error.json")
        self.call("babysitter", "task:post", self.run, self.effect, *options)

    def drives(self, session=SESSION, *, cwd=None):
        """End the agent's turn. Whether the stop hook sends it back to work on this run."""
        before = len(self.events("STOP_HOOK_INVOKED"))
        payload = json.dumps({"session_id": session, "last_assistant_message": "Done for now."})
        options = ("--hook-type", "stop", "--harness", "claude-code", "--json")
        ran = self.call("babysitter", "hook:run", *options, input=payload, cwd=cwd)
        is_blocked = json.loads(ran.stdout or "{}").get("decision") == "block"
        return is_blocked and len(self.events("STOP_HOOK_INVOKED")) > before

    def session_file(self, session=SESSION):
        return self.home / ".a5c/state" / f"{session}.md"

    def findings(self):
        (scenario,) = json.loads(self.call("evtui", "check", "--format", "json").stdout)["scenarios"]
        return [finding for finding in scenario["findings"] if finding["severity"] != "info"]

    def mend(self, rule, *, choosing=None):
        """Do as the manual says: paste the first finding's fix, check again, and go on while there is a fix.

        With `choosing`, the finding must leave the decision to a person, who picks the choice with those words.
        """
        first, seen = self.findings()[0], []
        assert first["rule"] == rule, first["message"]
        commands = first["fix"]
        if choosing:
            assert commands == []
            (commands,) = (choice["commands"] for choice in first["choices"] if choosing in choice["label"])
            assert " && ".join(commands) in first["advice"]
        assert commands, first["advice"]
        while commands:
            seen.append(first["fingerprint"])
            printed = [line.strip() for line in self.call("evtui", "check").stdout.splitlines()]
            assert "\n".join(commands) in "\n".join(printed)
            self.paste(commands)
            findings = self.findings()
            assert not [finding["message"] for finding in findings if finding["fingerprint"] in seen]
            first = findings[0] if findings else {"fix": []}
            commands = first["fix"]

    @property
    def rules(self):
        return [finding["rule"] for finding in self.findings()]

    def paste(self, commands):
        pasted = self.call("sh", "-ec", "\n".join(commands))
        assert pasted.returncode == ("--status error" in commands[-1]), pasted.stderr

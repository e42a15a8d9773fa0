"""Calls to GitHub's API through the user's `gh` command, which has their login."""

import asyncio
import os
import re
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from pathlib import Path

from evtui import limits, values
from evtui.errors import EvtuiError
from evtui.text import one_line
from evtui.values import Json

_NEEDS_LOGIN_EXIT_CODE = 4
_RAW_OUTPUT_OPTION = "--allow-escape-sequences"
_SILENT_SECONDS = 120
_PLAIN_OUTPUT = {
    "NO_COLOR": "1",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "0",
}
_FORCING_A_TERMINAL = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_STATUS = re.compile(r"HTTP (\d{3})")


class NotFound(EvtuiError):
    """GitHub answered 404 or 410: the resource does not exist, has expired, or is hidden from this login."""


class Gh:
    def __init__(self, host: str, options: Sequence[str]) -> None:
        self._host, self._options = host, options

    async def content(self, path: str) -> AsyncGenerator[bytes, None]:
        process = await _start("--hostname", self._host, *self._options, path)
        assert process.stdout and process.stderr
        try:
            while data := await asyncio.wait_for(process.stdout.read(limits.MIB), _SILENT_SECONDS):
                yield data
            stderr = (await process.stderr.read()).decode(errors="replace")
            if code := await process.wait():
                raise self._failure(code, stderr)
        except TimeoutError:
            raise EvtuiError(f"{self._host} sent nothing for {_SILENT_SECONDS} s; try again") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def text(self, path: str) -> str:
        async with aclosing(self.content(path)) as content:
            return b"".join([data async for data in content]).decode(errors="replace")

    async def json(self, path: str) -> Json:
        return values.unfold(await self.text(path))

    def _failure(self, code: int, stderr: str) -> EvtuiError:
        status = found[1] if (found := _STATUS.search(stderr)) else ""
        message = one_line(stderr.removeprefix("gh: "), 2000)
        if code == _NEEDS_LOGIN_EXIT_CODE or status == "401":
            return EvtuiError(f"{self._host} refused the login; run `gh auth login --hostname {self._host}`")
        if status in ("404", "410"):
            return NotFound("it is not there, or your `gh` login cannot see that repository")
        if status:
            return EvtuiError(f"{self._host} refused: {message}")
        return EvtuiError(f"the connection to {self._host} failed: {message}")


async def connect(host: str) -> Gh:
    # gh sends GH_ENTERPRISE_TOKEN to any host that it is given, and a look-alike URL could name any host.
    if host.lower() != "github.com" and host.lower() not in _enterprise_hosts():
        raise EvtuiError(
            f"{host} is not github.com, and gh is not set up for it, so nothing was sent. If it is your GitHub "
            "Enterprise server, log in to it with `gh auth login`, or name it in GH_HOST"
        )
    # A newer gh refuses text with colour codes, such as a job's log, without an option that older ones lack.
    usage, _ = await (await _start("--help")).communicate()
    return Gh(host, [_RAW_OUTPUT_OPTION] if _RAW_OUTPUT_OPTION.encode() in usage else [])


def _enterprise_hosts() -> set[str]:
    """The host in GH_HOST, and the hosts that the user has logged in to."""
    import yaml

    variables = os.environ
    settings = variables.get("XDG_CONFIG_HOME") and Path(variables["XDG_CONFIG_HOME"], "gh")
    on_windows = os.name == "nt" and Path(variables.get("APPDATA", ""), "GitHub CLI")
    folder = variables.get("GH_CONFIG_DIR") or settings or on_windows or Path.home() / ".config/gh"
    hosts = [variables.get("GH_HOST", "")]
    with suppress(OSError, yaml.YAMLError, TypeError):
        hosts += map(str, yaml.safe_load(Path(folder, "hosts.yml").read_bytes()))
    return {host.lower() for host in hosts}


async def _start(*arguments: str) -> Process:
    """Starts `gh api` in a new process session, so that Ctrl-C reaches only evtui, which then stops `gh`."""
    environment = {name: value for name, value in os.environ.items() if name not in _FORCING_A_TERMINAL}
    try:
        return await asyncio.create_subprocess_exec(
            *("gh", "api", *arguments),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            env=environment | _PLAIN_OUTPUT,
            start_new_session=True,
        )
    except OSError:
        raise EvtuiError("this needs GitHub's command `gh`; install it, and run `gh auth login`") from None

"""The artifacts of a GitHub Actions run or job."""

import hashlib
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from fnmatch import fnmatchcase
from functools import partial
from itertools import count as counting
from typing import NamedTuple
from urllib.parse import quote

from evtui import values
from evtui.errors import EvtuiError
from evtui.remote.gh import Gh, NotFound, connect
from evtui.remote.listing import RemoteFile, RemoteListing
from evtui.text import count
from evtui.text import listing as in_words
from evtui.values import Object

_REPOSITORY = r"https?://(?:www\.)?(?P<host>\w[\w.-]*)/(?P<repository>\w[\w.-]*/(?!\.\.?/)[\w.-]+)"
_PAGES = (
    r"/actions/runs/(?P<run>\d+)(?:/attempts/(?P<attempt>\d+))?"
    r"(?:/jobs?/(?P<job>\d+)|/artifacts/(?P<artifact>\d+)|/workflow|/usage)?",
    # A job and its check run have one ID.
    r"/(?:runs/|pull/\d+/checks\?(?:[^#]*&)?check_run_id=)(?P<job>\d+)(?:&[^#]*)?",
    r"/pull/(?P<pull>\d+)(?:/checks)?",
)
_LANE = re.compile("live-stack-|published-")
_BUILD = re.compile(
    r"(?i)(?:^|[-_.])(?:dist|builds?|wheels?|binaries|dockerbuild|node_modules|github-pages)(?:$|[-_.])"
)
_UPLOADED = re.compile(r"(?:Artifact ID(?: is)? |Artifact download URL: \S+/artifacts/)(\d+)")
_RERUN = "GitHub deletes them when all jobs are run again; the run's own URL opens the latest attempt"
_PER_PAGE = 100


class ActionsPage(NamedTuple):
    host: str
    repository: str
    run: str = ""
    attempt: str | None = None
    job: str | None = None
    artifact: str | None = None
    pull: str | None = None

    @property
    def api(self) -> str:
        return f"repos/{self.repository}/actions"


class _Upload(NamedTuple):
    id: str
    name: str
    size: int
    created: int
    is_expired: bool
    digest: str


def page_at(url: str) -> ActionsPage | None:
    matches = (re.fullmatch(rf"{_REPOSITORY}{page}/?(?:[?#].*)?", url, re.ASCII) for page in _PAGES)
    return next((ActionsPage(**found.groupdict()) for found in matches if found), None)


async def listing(page: ActionsPage, globs: Sequence[str]) -> RemoteListing:
    gh = await connect(page.host)
    if not page.run:
        page = page._replace(run=await _run_of(gh, page))
    uploads = await _of_page(gh, page, await _all_of_run(gh, page))
    subject = f"job {page.job}" if page.job else f"run {page.run}"
    if not uploads:
        raise EvtuiError(f"{subject} has no artifacts; if it is still running, try again when it has ended")
    # A job that ran again uploaded the same name again.
    newest = {upload.name: upload for upload in sorted(uploads, key=lambda upload: upload.created)}
    wanted = [upload for name, upload in sorted(newest.items()) if page.artifact or _is_wanted(name, globs)]
    if not wanted:
        why = "fits --artifact" if globs else "looks like evidence, so choose with --artifact"
        raise EvtuiError(f"none of its artifacts {why}; it has {in_words(sorted(newest))}")
    taken = [upload for upload in wanted if not upload.is_expired]
    if not taken:
        raise EvtuiError(
            f"its artifacts have expired ({in_words(upload.name for upload in wanted)}); run it again"
        )
    note = f"Downloaded {count(len(taken), 'artifact')} of {subject}"
    if skipped := sorted(newest.keys() - {upload.name for upload in wanted}):
        note += f"; left {in_words(skipped)}"
    if expired := [upload.name for upload in wanted if upload.is_expired]:
        note += f"; expired: {in_words(expired)}"
    return RemoteListing(
        _files(gh, page, taken), f"{note}.", [*(f"{name}, expired" for name in expired), *skipped]
    )


async def _run_of(gh: Gh, page: ActionsPage) -> str:
    """The run of a check, or a pull request's only failed run, or else its only run."""
    if page.job:
        return str(values.integer(await gh.json(f"{page.api}/jobs/{page.job}"), "run_id"))
    head = values.string(await gh.json(f"repos/{page.repository}/pulls/{page.pull}"), "head.sha")
    answer = await gh.json(f"{page.api}/runs?per_page={_PER_PAGE}&head_sha={quote(head, safe='')}")
    every = values.objects(answer, "workflow_runs")
    runs = [run for run in every if run.get("conclusion") in ("failure", "timed_out")] or every
    if len(runs) == 1:
        return str(values.integer(runs[0], "id"))
    named = (f"{values.string(run, 'name')} (…/actions/runs/{values.integer(run, 'id')})" for run in runs)
    raise EvtuiError(
        f"give the URL of one of its runs: {in_words(named)}" if runs else "its last commit has no run"
    )


def _is_wanted(name: str, globs: Sequence[str]) -> bool:
    if globs:
        return any(fnmatchcase(name, glob) for glob in globs)
    return bool(_LANE.match(name)) or not _BUILD.search(name)


async def _all_of_run(gh: Gh, page: ActionsPage) -> list[_Upload]:
    found: list[_Upload] = []
    for number in counting(1):
        answer = await gh.json(f"{page.api}/runs/{page.run}/artifacts?per_page={_PER_PAGE}&page={number}")
        listed = values.objects(answer, "artifacts")
        found += map(_upload, listed)
        if not listed or len(found) >= (values.integer(answer, "total_count") or 0):
            break
    return found


def _upload(described: Object) -> _Upload:
    return _Upload(
        id=str(values.integer(described, "id")),
        name=values.string(described, "name"),
        size=values.integer(described, "size_in_bytes") or 0,
        created=values.millis(described.get("created_at")) or 0,
        is_expired=described.get("expired") is True,
        digest=values.string(described, "digest"),
    )


async def _of_page(gh: Gh, page: ActionsPage, uploads: list[_Upload]) -> list[_Upload]:
    """The uploads of the page's artifact, job or attempt. The API does not say which job or attempt made one."""
    if page.artifact:
        return [upload for upload in uploads if upload.id == page.artifact]
    if page.job:
        return await _of_job(gh, page, uploads)
    if page.attempt:
        attempts = f"{page.api}/runs/{page.run}/attempts"
        await gh.json(f"{attempts}/{page.attempt}")
        try:
            following = await gh.json(f"{attempts}/{int(page.attempt) + 1}")
        except NotFound:
            return uploads
        until = values.millis(values.dig(following, "run_started_at")) or 0
        if earlier := [upload for upload in uploads if upload.created < until]:
            return earlier
        raise EvtuiError(f"attempt {page.attempt} has no artifacts. {_RERUN}")
    return uploads


async def _of_job(gh: Gh, page: ActionsPage, uploads: list[_Upload]) -> list[_Upload]:
    """The uploads that the job's log names. If the log is gone, the uploads made while the job ran."""
    try:
        job = await gh.json(f"{page.api}/jobs/{page.job}")
    except NotFound:
        job = None
    if str(values.integer(job, "run_id")) != page.run:
        raise EvtuiError(
            f"run {page.run} has no job {page.job}. The number in an old link with /jobs/ is not the job's ID: "
            "open the "
            "link in a browser and copy the address that it leads to, or leave out /jobs/ and the rest"
        )
    try:
        named = set(_UPLOADED.findall(await gh.text(f"{page.api}/jobs/{page.job}/logs")))
    except NotFound:
        started, ended = (values.millis(values.dig(job, field)) for field in ("started_at", "completed_at"))
        return [upload for upload in uploads if (started or 0) <= upload.created <= (ended or upload.created)]
    if named and named.isdisjoint(upload.id for upload in uploads):
        raise EvtuiError(f"the artifacts that job {page.job} uploaded are gone. {_RERUN}")
    return [upload for upload in uploads if upload.id in named]


def _files(gh: Gh, page: ActionsPage, uploads: list[_Upload]) -> list[RemoteFile]:
    """Names each file for its CI lane, without the run's number, so that names match from night to night."""
    lanes = [upload.name.partition(f"-{page.run}-")[2] or upload.name for upload in uploads]
    if len(set(lanes)) < len(lanes):
        lanes = [upload.name for upload in uploads]
    files = []
    for lane, upload in zip(lanes, uploads, strict=True):
        folder, name = (
            (f"run-{page.run}", f"{lane.removesuffix('.zip')}.zip") if lanes[1:] else (lane, "artifact.zip")
        )
        files.append(
            RemoteFile((folder, name), upload.size, partial(_content, gh, page, upload), name_if_raw=lane)
        )
    return files


async def _content(gh: Gh, page: ActionsPage, upload: _Upload) -> AsyncGenerator[bytes, None]:
    digest = hashlib.sha256()
    try:
        async with aclosing(gh.content(f"{page.api}/artifacts/{upload.id}/zip")) as content:
            async for data in content:
                digest.update(data)
                yield data
    except NotFound:
        raise EvtuiError(f"the artifact {upload.name} has expired or was deleted") from None
    if upload.digest.startswith("sha256:") and upload.digest != f"sha256:{digest.hexdigest()}":
        raise EvtuiError(f"the artifact {upload.name} did not arrive whole; try again")

"""A path filter for each kind of folder in or around evidence, which decides what is read and what is only listed."""

import re
from collections.abc import Collection
from enum import Enum, auto

from evtui import limits
from evtui.discovery import artifacts
from evtui.discovery.credentials import CREDENTIAL_FOLDERS, holds_credentials, is_harness_login
from evtui.discovery.harness_homes import harness_home
from evtui.discovery.locations import PROCESS_LIBRARY, SDK_FOLDER
from evtui.discovery.project import CHECKOUT_MARK
from evtui.formats import export, gateway_index, live_stack
from evtui.sources import unread
from evtui.sources.archives import FOLDER_ENDINGS, is_multi_file_archive
from evtui.sources.path_filter import FolderListing, PathFilter

PROCESS_FILE = "process file"
_LIBRARY, _SETTINGS, _BUILD = "process library", "SDK settings", "build output"
_SOURCE = "source or docs"

_SDK_FILES = re.compile(
    r"active|agents|blueprints|breakpoint-approvals|cache|hooks|marketplaces|processes|skills|\.gitignore"
    r"|(?:hooks(?:\.local)?|.*-registry|(?:user|project)-profile|compression\.config|package(?:-lock)?)\.(?:json|md)"
)
_UPSTREAM_BUILDS = re.compile(r"build-all-dist(?:\.[\w.]+)?")
_UPSTREAM_LANES = ("live-stack-", "published-")
_CODE = re.compile(
    r"\.(?:[cm]?[jt]sx?|map|py[ci]?|class|jar|wasm|node|so|dll|css|go|rs|java|kt|rb|[ch](?:pp)?"
    r"|cs|php|swift|scala|exs?|dart|lua|vue|svelte|sql|tf|ipynb|R|jl|hs|pl|zig)$"
)
_PROCESS = re.compile(r".+\.[cm]?[jt]s")
_MANIFESTS = {"package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"}
_MANIFESTS |= {"build.gradle", "build.gradle.kts", "composer.json"}
_PROJECT_FILES = re.compile(
    r"\.gitignore|Makefile|Dockerfile|(?:docker-)?compose\.ya?ml|(?:CLAUDE|AGENTS|GEMINI)\.md|requirements.*\.txt"
)
_TASK_FILES = {"task.json", "result.json"}

_INSTALLED = {"__pycache__", "site-packages", ".mypy_cache", ".ruff_cache"}
_DEPENDENCIES = {"vendor", "third_party", "third-party", "Pods", ".yarn", ".pnpm-store"}
_FIXTURES = re.compile(
    r"_*(?:examples?|samples?|sample-.*|templates?|(?:.*[-_])?fixtures?|test[-_]?data|mocks?|snapshots|test-classes)_*",
    re.IGNORECASE,
)
_FIXTURES_OF_TESTS = {
    "data",
    "cases",
    "corpus",
    "expected",
    "files",
    "golden",
    "goldens",
    "inputs",
    "resources",
}
_DOCS = {"doc", "docs"}
_SOURCE_FOLDERS = {"src", "lib", "public", "static", "assets", "test", "tests", "__tests__", "spec", "e2e"}
_OUTPUT = re.compile(r"(?:.*[-_.])?(?:artifacts?|evidence|results|logs|output|out)", re.IGNORECASE)
_ARCHIVE_HEAD_BYTES = 4096
_LARGEST_ARCHIVE = 64 * limits.MIB
"""Outside an output folder, a larger archive is a data set or a release, and unpacking it would slow every command."""


def reason_for_sdk_file(name: str) -> str | None:
    """Why a file or folder directly in `.a5c` is not evidence, or None if it may be evidence."""
    if name == PROCESS_LIBRARY:
        return _LIBRARY
    return _SETTINGS if _SDK_FILES.fullmatch(name) else None


def _is_sdk_folder(folder: FolderListing) -> bool:
    """True for a `.a5c` folder, even one that was renamed or was archived without its name."""
    has_processes = "processes" in folder.names or PROCESS_LIBRARY in folder.names
    return folder.name == SDK_FOLDER or (
        "runs" in folder.names and has_processes and CHECKOUT_MARK not in folder.names
    )


def _is_project(folder: FolderListing) -> bool:
    """True for a folder that has a `.a5c` beside source. A test's artifacts may have code, but no manifest."""
    if SDK_FOLDER not in folder.names:
        return False
    if not _MANIFESTS.isdisjoint(folder.names):
        return True
    below = (name for child in folder.names if not child.startswith(".") for name in folder.names_in(child))
    indicators = _MANIFESTS | _SOURCE_FOLDERS
    has_source = any(
        name in indicators or _PROJECT_FILES.fullmatch(name) or _CODE.search(name)
        for name in (*folder.names, *below)
    )
    return has_source and set(live_stack.TEST_RESULT_FORMATS).isdisjoint(
        artifacts.artifacts_in(folder).values()
    )


class OpenedPath(PathFilter):
    """The filter applied to a path that the user named. Such a path is never skipped as a whole."""

    def __init__(self, *, is_project: bool = False, each: bool = False) -> None:
        self._is_project, self._each = is_project, each

    def for_folder(self, folder: FolderListing) -> PathFilter:
        is_checkout = self._is_project or CHECKOUT_MARK in folder.names
        if export.MANIFEST_NAME in folder.names and not is_checkout:
            return PathFilter()
        if not self._is_project and (home := harness_home(folder)):
            return home
        if folder.name == SDK_FOLDER or (_is_sdk_folder(folder) and not is_checkout):
            return SdkFolder(others=EvidenceFolder())
        if artifacts.is_run(folder):
            return RunFolder()
        if is_checkout or _is_project(folder):
            return Checkout(folder)
        # An archive often has all its files in one top-level folder.
        return PlainFolder(folder, any_checkout=self._each or len(folder.names) == 1)


class PlainFolder(PathFilter):
    """A folder that is not a checkout. Everything is read except clones, builds, libraries and credentials."""

    reads_worktrees = True

    def __init__(
        self, folder: FolderListing | None, *, any_checkout: bool = False, has_evidence: bool = False
    ) -> None:
        """`has_evidence` is True if evidence was found here or above, so that a clone below is skipped."""
        names = folder.names if folder else ()
        self._any_checkout = any_checkout
        self._has_evidence = has_evidence or SDK_FOLDER in names
        self._has_lanes = any(name.startswith(_UPSTREAM_LANES) for name in names)

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        if folder.name == PROCESS_LIBRARY:
            return _LIBRARY
        if folder.name in CREDENTIAL_FOLDERS:
            return unread.CREDENTIALS
        if _UPSTREAM_BUILDS.fullmatch(folder.name) or "pyvenv.cfg" in folder.names:
            return _BUILD
        if export.MANIFEST_NAME in folder.names:
            return PathFilter()
        if home := harness_home(folder):
            return home
        if _is_sdk_folder(folder):
            return SdkFolder(others=EvidenceFolder())
        if artifacts.is_run(folder):
            return RunFolder()
        if CHECKOUT_MARK in folder.names:
            return Checkout(folder) if self._is_own_checkout(folder) else unread.CLONE
        return self._below(folder)

    def _is_own_checkout(self, folder: FolderListing) -> bool:
        """True if a checkout is evidence, like a test's workspace or a project beside a copied home folder."""
        if _is_worktree(folder) and self.reads_worktrees:
            return True
        if self._has_evidence or self._has_lanes:
            return False
        return self._any_checkout or SDK_FOLDER in folder.names

    def _below(self, folder: FolderListing) -> PathFilter | str:
        if _is_project(folder):
            return Checkout(folder)
        return PlainFolder(folder, has_evidence=self._has_evidence)

    def for_archive(self, name: str, paths: Collection[str]) -> PathFilter:
        is_mostly_code = 2 * sum(bool(_CODE.search(path)) for path in paths) > len(paths)
        return _CodeArchive() if is_mostly_code and export.MANIFEST_NAME not in paths else self

    def reason_to_skip(self, name: str) -> str | None:
        if holds_credentials(name):
            return unread.CREDENTIALS
        return _BUILD if _UPSTREAM_BUILDS.fullmatch(name) else None

    def may_scan_for_secrets(self, name: str) -> bool:
        return not is_harness_login(name)


class EvidenceFolder(PlainFolder):
    """A folder that holds what a run wrote. Worktrees in it are skipped, since they copy the project's other runs."""

    reads_worktrees = False

    def __init__(self) -> None:
        super().__init__(None, has_evidence=True)

    def _below(self, folder: FolderListing) -> PathFilter | str:
        if folder.name == "process" and any(map(_CODE.search, folder.names)):
            return Processes()
        is_copy_of_source = not _MANIFESTS.isdisjoint(folder.names) and _TASK_FILES.isdisjoint(folder.names)
        return _Excluded(unread.CLONE).for_folder(folder) if is_copy_of_source else EvidenceFolder()


class _TestOutput(EvidenceFolder):
    """A test's artifacts in a checkout. A project among them is the test's workspace."""

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        is_workspace = SDK_FOLDER in folder.names or CHECKOUT_MARK not in folder.names
        is_project = CHECKOUT_MARK in folder.names or not _MANIFESTS.isdisjoint(folder.names)
        if is_project and is_workspace and folder.name != PROCESS_LIBRARY:
            return _InCheckout(folder)
        return super().for_folder(folder)

    def _below(self, folder: FolderListing) -> PathFilter | str:
        below = super()._below(folder)
        return _TestOutput() if isinstance(below, EvidenceFolder) else below


class RunFolder(EvidenceFolder):
    """The top level of a run's folder, where any script is the run's process file."""

    def reason_to_skip(self, name: str) -> str | None:
        return PROCESS_FILE if _PROCESS.fullmatch(name) else super().reason_to_skip(name)


class SdkFolder(PathFilter):
    """A `.a5c` folder, in a project or at home."""

    def __init__(self, *, others: PathFilter) -> None:
        """`others` is the filter for the files that people and agents put here themselves."""
        self._others = others

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        if folder.name in ("runs", "state", "logs"):
            return EvidenceFolder()
        if folder.name == "processes":
            return Processes()
        return reason_for_sdk_file(folder.name) or self._others.for_folder(folder)

    def for_archive(self, name: str, paths: Collection[str]) -> PathFilter:
        return self._others.for_archive(name, paths)

    def reason_to_skip(self, name: str) -> str | None:
        if _CODE.search(name):
            return PROCESS_FILE
        return reason_for_sdk_file(name) or self._others.reason_to_skip(name)


class Processes(PathFilter):
    """A folder of process files. Each file is listed with its path on disk, but is not read."""

    holds_only_evidence = False

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        return unread.CLONE if CHECKOUT_MARK in folder.names else self

    def reason_to_skip(self, name: str) -> str:
        return PROCESS_FILE if _CODE.search(name) else _SOURCE


class _FolderKind(Enum):
    """What a folder in a checkout is for, by its name and the names of the folders above it."""

    OTHER = auto()
    DOCS = auto()
    SOURCE = auto()
    OUTPUT = auto()

    def inside(self, folder: FolderListing) -> "_FolderKind":
        if not _MANIFESTS.isdisjoint(folder.names):
            return _FolderKind.OTHER
        if self is _FolderKind.OUTPUT or _OUTPUT.fullmatch(folder.name):
            return _FolderKind.OUTPUT
        if folder.name in _DOCS:
            return _FolderKind.DOCS
        return _FolderKind.SOURCE if folder.name in _SOURCE_FOLDERS else self


class Checkout(PathFilter):
    """The top of a checkout. Every folder is searched, and only what is recognised is read."""

    holds_only_evidence = False
    searches_for_evidence = True

    def __init__(self, folder: FolderListing, kind: _FolderKind = _FolderKind.OTHER) -> None:
        self._folder, self._kind = folder, kind
        self._recognised = artifacts.artifacts_in(folder, is_output=kind is _FolderKind.OUTPUT)

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        if folder.name == SDK_FOLDER:
            return SdkFolder(others=Checkout(folder))
        if reason := _reason_not_to_search(folder):
            return reason
        if reason := self._reason_to_exclude(folder):
            return _Excluded(reason).for_folder(folder)
        if artifacts.is_run(folder):
            return RunFolder()
        if artifacts.is_bundle(folder):
            return EvidenceFolder()
        inside = _InCheckout(folder, self._kind.inside(folder))
        return _TestOutput() if inside.is_test_output else inside

    def expects_evidence(self, name: str) -> bool:
        return self._kind is _FolderKind.OUTPUT or name == SDK_FOLDER or bool(_OUTPUT.fullmatch(name))

    def _reason_to_exclude(self, folder: FolderListing) -> str | None:
        name = folder.name.partition(".")[0] if folder.name.lower().endswith(FOLDER_ENDINGS) else folder.name
        if name in _DEPENDENCIES:
            return unread.DEPENDENCY
        # Among a test's output, `mock` or `sample-app` is the name of a lane.
        is_lane = self._kind is _FolderKind.OUTPUT and "fixture" not in name
        is_input = self._kind is _FolderKind.SOURCE and name in _FIXTURES_OF_TESTS
        return unread.FIXTURES if is_input or (_FIXTURES.fullmatch(name) and not is_lane) else None

    @property
    def is_test_output(self) -> bool:
        results = (
            name for name, format in self._recognised.items() if format in live_stack.TEST_RESULT_FORMATS
        )
        return any(not self._is_fixture(name) for name in results) and _MANIFESTS.isdisjoint(
            self._folder.names
        )

    def _is_fixture(self, name: str) -> bool:
        """True if a recognised file is a test's input or an example, and so was not written by a run."""
        if self._kind is _FolderKind.OUTPUT:
            return False
        if self._kind is _FolderKind.DOCS and self._recognised[name].syntax == "document":
            return self._recognised[name] not in live_stack.TEST_RESULT_FORMATS
        is_beside_code = self._kind is not _FolderKind.OTHER and any(map(_CODE.search, self._folder.names))
        return is_beside_code or artifacts.is_named_as_example(name)

    def reason_to_skip(self, name: str) -> str | None:
        # A `.a5c` that is no folder is a link, which the walk reports.
        if name == SDK_FOLDER:
            return None
        if (known := name.removesuffix(gateway_index.SIDECAR)) in self._recognised:
            return unread.FIXTURES if self._is_fixture(known) else None
        if holds_credentials(name):
            return unread.CREDENTIALS
        if self._kind is _FolderKind.OUTPUT:
            is_archive = not _CODE.search(name) and is_multi_file_archive(
                name, self._folder.peek(name, _ARCHIVE_HEAD_BYTES)
            )
            if is_archive or artifacts.is_unreadable(self._folder, name):
                return None
            return unread.UNKNOWN_LOG if name.lower().endswith((".jsonl", ".ndjson")) else _SOURCE
        if name.lower().endswith(FOLDER_ENDINGS):
            return None if self._folder.size(name) <= _LARGEST_ARCHIVE else unread.ARCHIVE
        return unread.UNREADABLE if artifacts.is_unreadable(self._folder, name) else _SOURCE

    def may_scan_for_secrets(self, name: str) -> bool:
        return not is_harness_login(name)


def _reason_not_to_search(folder: FolderListing) -> str | None:
    """Why a folder of a checkout is not searched, or None to search it."""
    if folder.name == PROCESS_LIBRARY:
        return _LIBRARY
    if CHECKOUT_MARK in folder.names and not _is_worktree(folder):
        return unread.CLONE
    if export.MANIFEST_NAME in folder.names:
        return unread.EXPORT
    is_installed = folder.name in _INSTALLED or not {"pyvenv.cfg", "conda-meta"}.isdisjoint(folder.names)
    return _BUILD if is_installed or _UPSTREAM_BUILDS.fullmatch(folder.name) else None


def _is_worktree(folder: FolderListing) -> bool:
    """True if the folder's `.git` is a file that points into `worktrees`. A submodule's points into `modules`."""
    return re.search(rb"[/\\]worktrees[/\\][^/\\]+\s*$", folder.peek(CHECKOUT_MARK, 4096)) is not None


class _InCheckout(Checkout):
    group_note = _SOURCE


class _Excluded(PathFilter):
    """A folder of fixtures or a dependency. Nothing is read, and each folder that contains evidence is listed."""

    group_note = _SOURCE
    holds_only_evidence = False

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        if reason := _reason_not_to_search(folder):
            return reason
        has_runs = SDK_FOLDER in folder.names or artifacts.is_run(folder) or artifacts.is_bundle(folder)
        return self._reason if has_runs or artifacts.artifacts_in(folder) else self

    def reason_to_skip(self, name: str) -> str:
        return self._reason if name.lower().endswith(FOLDER_ENDINGS) else _SOURCE


class _CodeArchive(PathFilter):
    """The filter applied to an archive of code, which is read like a checkout in case it is a whole workspace."""

    def for_folder(self, folder: FolderListing) -> PathFilter:
        inside = _InCheckout(folder)
        inside.group_note = _BUILD
        return inside

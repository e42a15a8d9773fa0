"""The kinds of folder that evidence lies in or among, each with what it reads and what it only lists."""

import re
from collections.abc import Collection

from evtui.discovery import artifacts
from evtui.discovery.harness_homes import harness_home
from evtui.discovery.locations import PROCESS_LIBRARY, SDK_FOLDER
from evtui.discovery.project import CHECKOUT_MARK
from evtui.formats import export, gateway_index, live_stack
from evtui.formats.format import Format
from evtui.sources.archives import ARCHIVE_ENDINGS
from evtui.sources.sieve import FolderListing, Sieve

PROCESS_FILE = "process file"
_LIBRARY, _SETTINGS, _CLONE, _BUILD = "process library", "SDK settings", "a clone", "build output"
_SOURCE, _CREDENTIALS, _ARCHIVE, _EXPORT = "source or docs", "credentials", "an archive", "an export"

_SDK_FILES = re.compile(
    r"active|agents|blueprints|breakpoint-approvals|cache|hooks|marketplaces|processes|skills|\.gitignore"
    r"|(?:hooks(?:\.local)?|.*-registry|(?:user|project)-profile|compression\.config|package(?:-lock)?)\.(?:json|md)"
)
_UPSTREAM_BUILDS = re.compile(r"build-all-dist(?:\.[\w.]+)?")
_HARNESS_ACCOUNT = re.compile(r"\.claude\.json(?:\.backup.*)?|\.credentials\.json|oauth_creds\.json")
_UPSTREAM_LANES = ("live-stack-", "published-")
_CODE = re.compile(
    r"\.(?:[cm]?[jt]sx?|map|py[ci]?|class|jar|wasm|node|so|dll|css|go|rs|java|kt|rb|[ch](?:pp)?)$"
)
_PROCESS = re.compile(r".+\.[cm]?[jt]s")
_MANIFESTS = {"package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"}
_MANIFESTS |= {"build.gradle", "build.gradle.kts", "composer.json"}
_TASK_FILES = {"task.json", "result.json"}

_GENERATED = {"dist", "target", "vendor", "third_party", "Pods", "__pycache__", "site-packages", "coverage"}
_GENERATED_MARKS = {"pyvenv.cfg", "CACHEDIR.TAG"}
_EXAMPLES = re.compile(
    r"docs?|examples?|samples?|sample-.*|templates?|(?:.*[-_])?fixtures?|testdata|mocks?|__\w+__"
)
_TESTS = {"test", "tests", "spec", "e2e"}
_SOURCE_FOLDERS = {"src", "lib", "public", "static", "assets"}
_OUTPUT = re.compile(r"(?:.*[-_.])?(?:artifacts|evidence|results|logs|output)")
_HIDDEN_OUTPUT = {".amux", ".adapters", ".tmp"}


def reason_for_sdk_file(name: str) -> str | None:
    """For what stands in a `.a5c` folder and is no evidence."""
    if name == PROCESS_LIBRARY:
        return _LIBRARY
    return _SETTINGS if _SDK_FILES.fullmatch(name) else None


def _is_sdk_folder(folder: FolderListing) -> bool:
    """It may have been renamed, or packed without its name."""
    has_processes = "processes" in folder.names or PROCESS_LIBRARY in folder.names
    return folder.name == SDK_FOLDER or (
        "runs" in folder.names and has_processes and CHECKOUT_MARK not in folder.names
    )


class Opened(Sieve):
    """Above what the user named, which is never left whole."""

    def __init__(self, *, is_project: bool = False, each: bool = False) -> None:
        self._is_project, self._each = is_project, each

    def for_folder(self, folder: FolderListing) -> Sieve:
        is_checkout = self._is_project or CHECKOUT_MARK in folder.names
        if export.MANIFEST_NAME in folder.names and not is_checkout:
            return Sieve()
        if not self._is_project and (home := harness_home(folder)):
            return home
        if folder.name == SDK_FOLDER or (_is_sdk_folder(folder) and not is_checkout):
            return SdkFolder(others=EvidenceFolder())
        if artifacts.is_run(folder):
            return RunFolder()
        if is_checkout:
            return Checkout(artifacts.artifacts_in(folder))
        # An archive often has all that it holds in one folder.
        return Plain(folder, any_checkout=self._each or len(folder.names) == 1)


class Plain(Sieve):
    """A folder that is no checkout. All is read, but for what plainly came from elsewhere."""

    def __init__(
        self, folder: FolderListing | None, *, any_checkout: bool = False, is_taken: bool = False
    ) -> None:
        """`is_taken` says that the evidence is here or above, so that a clone is somebody else's."""
        names = folder.names if folder else ()
        self._any_checkout = any_checkout
        self._is_taken = is_taken or SDK_FOLDER in names
        self._has_lanes = any(name.startswith(_UPSTREAM_LANES) for name in names)

    def for_folder(self, folder: FolderListing) -> Sieve | str:
        if folder.name == PROCESS_LIBRARY:
            return _LIBRARY
        if _UPSTREAM_BUILDS.fullmatch(folder.name):
            return _BUILD
        if export.MANIFEST_NAME in folder.names:
            return Sieve()
        if home := harness_home(folder):
            return home
        if _is_sdk_folder(folder):
            return SdkFolder(others=EvidenceFolder())
        if artifacts.is_run(folder):
            return RunFolder()
        if CHECKOUT_MARK in folder.names:
            return Checkout(artifacts.artifacts_in(folder)) if self._is_own_checkout(folder) else _CLONE
        return self._below(folder)

    def _is_own_checkout(self, folder: FolderListing) -> bool:
        """As a test's workspace is, or a project beside a copy of the home folder."""
        if self._is_taken or self._has_lanes:
            return False
        return self._any_checkout or SDK_FOLDER in folder.names

    def _below(self, folder: FolderListing) -> Sieve | str:
        return Plain(folder, is_taken=self._is_taken)

    def for_archive(self, name: str, paths: Collection[str]) -> Sieve:
        is_mostly_code = 2 * sum(bool(_CODE.search(path)) for path in paths) > len(paths)
        return _Packed() if is_mostly_code and export.MANIFEST_NAME not in paths else self

    def reason_to_leave(self, name: str) -> str | None:
        if _HARNESS_ACCOUNT.fullmatch(name):
            return _CREDENTIALS
        return _BUILD if _UPSTREAM_BUILDS.fullmatch(name) else None


class EvidenceFolder(Plain):
    """A folder that holds what a run or a test wrote."""

    def __init__(self) -> None:
        super().__init__(None, is_taken=True)

    def _below(self, folder: FolderListing) -> Sieve | str:
        if folder.name == "process" and any(map(_CODE.search, folder.names)):
            return Processes()
        is_copy_of_source = not _MANIFESTS.isdisjoint(folder.names) and _TASK_FILES.isdisjoint(folder.names)
        return _SOURCE if is_copy_of_source else EvidenceFolder()

    def reason_to_leave(self, name: str) -> str | None:
        return _CREDENTIALS if artifacts.holds_credentials(name) else super().reason_to_leave(name)


class RunFolder(EvidenceFolder):
    """The top of a run's folder, where a script is its process."""

    def reason_to_leave(self, name: str) -> str | None:
        return PROCESS_FILE if _PROCESS.fullmatch(name) else super().reason_to_leave(name)


class SdkFolder(Sieve):
    """A `.a5c`, in a project or at home."""

    def __init__(self, *, others: Sieve) -> None:
        """`others` decides on what people and agents put here themselves."""
        self._others = others

    def for_folder(self, folder: FolderListing) -> Sieve | str:
        if folder.name in ("runs", "state", "logs"):
            return EvidenceFolder()
        if folder.name == "processes":
            return Processes()
        return reason_for_sdk_file(folder.name) or self._others.for_folder(folder)

    def for_archive(self, name: str, paths: Collection[str]) -> Sieve:
        return self._others.for_archive(name, paths)

    def reason_to_leave(self, name: str) -> str | None:
        if _CODE.search(name):
            return PROCESS_FILE
        return reason_for_sdk_file(name) or self._others.reason_to_leave(name)


class Processes(Sieve):
    """Each process file keeps a row, with its place on disk."""

    holds_only_evidence = False

    def for_folder(self, folder: FolderListing) -> Sieve | str:
        return _CLONE if CHECKOUT_MARK in folder.names else self

    def reason_to_leave(self, name: str) -> str:
        return PROCESS_FILE if _CODE.search(name) else _SOURCE


class Checkout(Sieve):
    """The top of a checkout. Only what is recognised is read."""

    holds_only_evidence = False

    def __init__(self, recognised: dict[str, Format]) -> None:
        self._recognised = recognised

    def for_folder(self, folder: FolderListing) -> Sieve | str:
        if folder.name == SDK_FOLDER:
            return SdkFolder(others=Checkout(artifacts.artifacts_in(folder)))
        if reason := _reason_to_pass_by(folder):
            return reason
        if folder.name in _TESTS or folder.name in _SOURCE_FOLDERS:
            return _SourceFolder(is_tests=folder.name in _TESTS)
        if artifacts.is_run(folder):
            return RunFolder()
        if artifacts.is_bundle(folder):
            return EvidenceFolder()
        recognised = artifacts.artifacts_in(folder)
        is_test = not {live_stack.SCENARIO, live_stack.LIVE_RESULT}.isdisjoint(recognised.values())
        return (
            EvidenceFolder() if is_test and _MANIFESTS.isdisjoint(folder.names) else _InCheckout(recognised)
        )

    def reason_to_leave(self, name: str) -> str | None:
        # A `.a5c` that is no folder is a link, which the walk reports.
        if name == SDK_FOLDER or name.removesuffix(gateway_index.SIDECAR) in self._recognised:
            return None
        if self.listed_as:
            return self.listed_as
        if artifacts.holds_credentials(name):
            return _CREDENTIALS
        return _ARCHIVE if name.lower().endswith(ARCHIVE_ENDINGS) else _SOURCE


def _reason_to_pass_by(folder: FolderListing) -> str | None:
    """For a folder of a checkout that is not worth a look."""
    name = folder.name
    if name == PROCESS_LIBRARY:
        return _LIBRARY
    if CHECKOUT_MARK in folder.names:
        return _CLONE
    if export.MANIFEST_NAME in folder.names:
        return _EXPORT
    if (
        name in _GENERATED
        or _UPSTREAM_BUILDS.fullmatch(name)
        or not _GENERATED_MARKS.isdisjoint(folder.names)
    ):
        return _BUILD
    is_hidden = name.startswith(".") and name not in _HIDDEN_OUTPUT and not _OUTPUT.fullmatch(name)
    return _SOURCE if is_hidden or _EXAMPLES.fullmatch(name) else None


class _InCheckout(Checkout):
    listed_as = _SOURCE


class _SourceFolder(_InCheckout):
    """A file here is not looked at. A hook may have run here all the same, or a test written its output."""

    def __init__(self, *, is_tests: bool) -> None:
        super().__init__({})
        self._is_tests = is_tests

    def for_folder(self, folder: FolderListing) -> Sieve | str:
        if folder.name == SDK_FOLDER:
            return _SOURCE if self._is_tests else super().for_folder(folder)
        if _OUTPUT.fullmatch(folder.name):
            return super().for_folder(folder)
        return _reason_to_pass_by(folder) or _SourceFolder(is_tests=self._is_tests or folder.name in _TESTS)


class _Packed(Sieve):
    """Above an archive of code. It is read as a checkout is, in case it is a whole workspace."""

    def for_folder(self, folder: FolderListing) -> Sieve:
        inside = _InCheckout(artifacts.artifacts_in(folder))
        inside.listed_as = _BUILD
        return inside

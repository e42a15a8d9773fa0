"""The Babysitter SDK's and the harnesses' home folders. Only what belongs to the opened evidence is read."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from evtui.discovery import path_filters
from evtui.discovery.harness_homes import NOT_THIS_PROJECT, ChosenFiles
from evtui.discovery.home_files import HOOK_LOGS, HomeFiles
from evtui.discovery.locations import SDK_FOLDER, locations, with_tilde
from evtui.discovery.opened_runs import OpenedRuns
from evtui.discovery.project import Projects, former_folders
from evtui.discovery.project_membership import ProjectMembership
from evtui.discovery.stored_runs import StoredRun
from evtui.sources import Entry
from evtui.sources.entry import clean_name
from evtui.sources.folders import Root
from evtui.sources.path_filter import FolderListing, PathFilter
from evtui.text import count, listing


class Home:
    def __init__(self, paths: Sequence[str | os.PathLike[str]], *, everything: bool) -> None:
        opened = [Path(os.path.abspath(path)) for path in paths]
        self._opened = opened
        projects = [path.parent if path.name == SDK_FOLDER else path for path in opened if path.is_dir()]
        # `~/.a5c` is opened whole, and does not make the home folder a project.
        projects = [project for project in projects if project != Path.home()]
        self.places = locations(projects[0] if projects else Path.cwd())
        projects += [former for project in projects for former in sorted(former_folders(project))]
        self._projects = Projects(projects)
        self._opened_runs = OpenedRuns()
        self._files = HomeFiles(self.places, projects)
        self.membership = ProjectMembership(self._projects, self._opened_runs, self._files)
        self.inside = PathFilter() if everything else path_filters.EvidenceFolder()
        folders = dict.fromkeys([*self.places.stores, *self.places.shared])
        self._stores = [
            self._root(folder, _GlobalStore(self, folder.parent))
            for folder in folders
            if self._is_root(folder)
        ]
        self._chosen: set[Path] = set()
        """The harnesses' files that belong to the opened evidence, and the folders above those files."""
        self._harnesses = [
            self._root(each.folder, ChosenFiles(lambda: self._chosen, each.folder.parent, is_above=True))
            for each in self._files.harnesses
            if each.folder not in opened
        ]
        self.roots = [*self._stores, *self._harnesses]

    def _is_root(self, folder: Path) -> bool:
        """True if a folder needs its own root. A subfolder of a store needs one only if it is a link."""
        is_in_store = folder.parent in self.places.stores and not os.path.islink(folder)
        return folder not in self._opened and not is_in_store

    def _root(self, folder: Path, path_filter: PathFilter) -> Root:
        within = self._opened[0] if len(self._opened) == 1 else None
        is_within = within is not None and within != Path.home() and folder.is_relative_to(within)
        path = clean_name(os.path.relpath(folder, within) if is_within else with_tilde(folder))
        return Root(str(folder), path, clean_name(folder.as_posix().lstrip("/")), path_filter)

    def update_membership(self, opened: Iterable[tuple[Entry, Root]] | None) -> None:
        if opened is not None:
            self._opened_runs.read(opened)
        self._files.read()
        self.membership = ProjectMembership(self._projects, self._opened_runs, self._files)
        files = (file for each in self._files.harnesses for file in each.files_of(self.membership.sessions))
        self._chosen = {path for file in files for path in (file, *file.parents)}

    @property
    def where(self) -> str:
        tops = [root for root in self.roots if Path(root.disk) not in self.places.hook_sessions]
        added = [root.path for root in tops if os.path.isdir(root.disk)] or [tops[0].path if tops else ""]
        places = listing([*map(with_tilde, self._opened), *added], 6)
        taken = [phrase for phrase in (self._transcripts_taken(), self._runs_taken()) if phrase]
        line = f"Looked in {places}: took {', and '.join(taken)}" if taken else f"Looked in {places}"
        return f"{line}."

    @property
    def unread(self) -> list[str]:
        by_store: dict[Path, list[StoredRun]] = defaultdict(list)
        for run in self.membership.runs_of_unknown_project:
            by_store[run.folder.parent].append(run)
        phrases = []
        for store, runs in by_store.items():
            if missing := [with_tilde(folder) for run in runs if (folder := run.missing_project)]:
                gone = listing(dict.fromkeys(missing), 2)
                phrases.append(
                    f"{count(len(missing), 'run')} in {with_tilde(store)} whose project's folder is gone ({gone})"
                )
            if unnamed := len(runs) - len(missing):
                phrases.append(f"{count(unnamed, 'run')} in {with_tilde(store)} of no known project")
        return phrases

    def _runs_taken(self) -> str:
        stored = self._files.runs
        ours = sum(id in self.membership.runs for id in stored)
        return f"{ours:,} of {count(len(stored), 'run')} in the global store" if stored else ""

    def _transcripts_taken(self) -> str:
        stored = [file for each in self._files.harnesses for file in each.heads]
        ours = sum(file in self._chosen for file in stored)
        return f"{ours:,} of {count(len(stored), 'transcript')}" if stored else ""


class _GlobalStore(PathFilter):
    """The filter for a global store such as `~/.a5c`, and for the store's parent folder."""

    holds_only_evidence = False

    def __init__(self, home: Home, disk: Path) -> None:
        self._home, self._disk = home, disk

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        disk, places = self._disk / folder.name, self._home.places
        if disk in places.stores:
            return _GlobalStore(self._home, disk)
        if disk in places.shared:
            return _SharedFolder(self._home, disk)
        return path_filters.reason_for_sdk_file(folder.name) or NOT_THIS_PROJECT

    def reason_to_skip(self, name: str) -> str | None:
        # A known fault puts a session file here, one level above `state/`.
        if name.endswith(".md") and name.removesuffix(".md") in self._home.membership.sessions:
            return None
        return path_filters.reason_for_sdk_file(name) or NOT_THIS_PROJECT


class _SharedFolder(PathFilter):
    """The filter for a folder of runs, session files or logs that every project writes to."""

    group_note = NOT_THIS_PROJECT
    holds_only_evidence = False

    def __init__(self, home: Home, disk: Path) -> None:
        self._home, self._membership, self._disk = home, home.membership, disk

    def for_folder(self, folder: FolderListing) -> PathFilter | str:
        if folder.name in self._membership.runs:
            return self._home.inside.for_folder(folder)
        if folder.name == HOOK_LOGS and self._disk in self._home.places.logs:
            return _SharedFolder(self._home, self._disk / folder.name)
        return NOT_THIS_PROJECT

    def reason_to_skip(self, name: str) -> str | None:
        session = name.removesuffix(".md").removesuffix(".json").removesuffix(".context")
        if name.endswith(".md"):
            is_ours = self._membership.has_session_file(session)
        elif (excerpt := self.excerpt(name)) is not None:
            # A stop log that has no line about a run is evidence too.
            is_ours = bool(excerpt) or (name.endswith("stop-hook.log") and bool(self._membership.runs))
        else:
            # A run folder that is a link arrives here as a file. It is kept so that the link is reported.
            is_ours = session in self._membership.sessions or name in self._membership.runs
        return None if is_ours else NOT_THIS_PROJECT

    def excerpt(self, name: str) -> bytes | None:
        return self._membership.excerpts.get(self._disk / name)

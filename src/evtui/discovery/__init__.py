"""Discovery of evidence: the project's folder, the project's files in the home folder, and the files to skip."""

import os
from collections.abc import Sequence

from evtui.discovery.home import Home
from evtui.discovery.path_filters import OpenedPath
from evtui.discovery.project import find_project, linked_sdk_folder
from evtui.sources import Source

__all__ = ["find_project", "source"]


def source(
    paths: Sequence[str | os.PathLike[str]],
    *,
    home: bool = False,
    everything: bool = False,
    each: bool = False,
) -> Source:
    """Builds the Source. With no paths it reads the current folder or, with `home`, the enclosing project."""
    project = find_project() if home and not paths else None
    paths = paths or [project or "."]
    path_filter = None if everything else OpenedPath(is_project=project is not None, each=each)
    additions = Home(paths, everything=everything) if home else None
    if project and (link := linked_sdk_folder(project)):
        paths = [project, link]
    return Source(paths, path_filter=path_filter, additions=additions)

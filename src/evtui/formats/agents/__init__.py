"""Formats of an agent's logs and transcripts. Each module here is imported automatically and lists its `FORMATS`."""

import importlib
import pkgutil

from evtui.formats.format import Format


def declared() -> list[Format]:
    modules = (
        importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")
    )
    return [format for module in modules for format in module.FORMATS]

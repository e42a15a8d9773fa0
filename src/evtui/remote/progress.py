"""The progress of a download."""

from typing import NamedTuple

from evtui.text import count


class Downloaded(NamedTuple):
    size: int
    total_size: int
    files: int
    total_files: int

    @property
    def fraction(self) -> float | None:
        return min(self.size / self.total_size, 1) if self.total_size else None

    @property
    def words(self) -> str:
        return f"{self.size / 1e6:,.1f} MB, {self.files:,} of {count(self.total_files, 'file')} downloaded"

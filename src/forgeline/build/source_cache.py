"""Have the builders download each source only once, for all variants and runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from forgeline.build import work_folders
from forgeline.build.record import UNKNOWN, digest_of
from forgeline.conda.masking import mask
from forgeline.feedstock.sources import RemoteSource
from forgeline.util.cache import cache_dir
from forgeline.util.file_lock import file_lock

CommitOf = Callable[[RemoteSource], str]


class SourceCache:
    """A builder never asks again where a branch or tag points, so each set of commits has its own cache."""

    def __init__(self, builder: str, sources: Sequence[RemoteSource], commit_of: CommitOf) -> None:
        self._builder, self._sources = builder, sources
        self._commits = {source: commit_of(source) for source in sources if source.revision is not None}
        self.has_moved = False
        """Set if a branch or tag moved meanwhile, so that the builder may have fetched another commit."""

    @contextmanager
    def use(self, commit_now: CommitOf) -> Iterator[Path | None]:
        """The folder for the builder's cache, or None if these sources must not be kept.

        Two builders cannot safely fetch one source at once, so the first that needs it has it to itself.
        """
        if not self._sources or not all(map(self._can_be_kept, self._sources)):
            yield None
            self._compare(commit_now)
            return
        folder = cache_dir("sources", f"{self._builder}-{digest_of(sorted(self._commits.values()))[:16]}")
        marks = sorted({folder / f"{digest_of([s.address, s.checksum])[:16]}.fetched" for s in self._sources})
        with ExitStack() as held:
            for mark in marks:
                with ExitStack() as lock:
                    lock.enter_context(file_lock(mark.with_suffix(".lock")))
                    if not mark.exists():
                        held.push(lock.pop_all())
            is_new = not any(mark.exists() for mark in marks)
            if is_new and self._commits:  # a clone may have been cut short, or be of another commit
                work_folders.remove(folder / "files")
            (folder / "files").mkdir(exist_ok=True)
            yield folder / "files"
            if not all(mark.exists() for mark in marks):
                self._compare(commit_now)
            for mark in () if self.has_moved else marks:
                mark.touch()

    def _can_be_kept(self, source: RemoteSource) -> bool:
        """The builders write a source's address into their cache, with any token in it."""
        is_pinned = source.checksum or self._commits.get(source, UNKNOWN) != UNKNOWN
        return bool(is_pinned) and all(mask(url) == url for url in (source.address, *source.mirrors))

    def _compare(self, commit_now: CommitOf) -> None:
        self.has_moved = any(commit_now(source) != commit for source, commit in self._commits.items())

"""Update the checksums of the archives that a new version changes."""

import hashlib
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgeline.bump.recipe_text import RecipeText
from forgeline.conda import web
from forgeline.conda.credentials import redact
from forgeline.errors import ForgelineError, InputError
from forgeline.feedstock import Variant
from forgeline.feedstock.sources import CHECKSUMS, distinct_sources
from forgeline.findings import Finding
from forgeline.rules.publish import SOURCE_NOT_UPDATED
from forgeline.util.files import display_path

_log = logging.getLogger(__name__)

_DIGEST = re.compile(r"(?<![\w/.-])[0-9a-fA-F]{32}(?:[0-9a-fA-F]{8})*(?![\w/.-])")
_ORIGIN_KEYS = ("url", "git", "git_url", "tag", "rev", "branch", "git_rev", "git_tag", "git_branch")

_Source = Mapping[str, Any]


class Checksums:
    """Downloads each archive once, however many recipes name it."""

    def __init__(self, sha256: str | None) -> None:
        """`sha256` is that of the one archive that changes, which is then not downloaded."""
        if sha256 is not None and not re.fullmatch("[0-9a-fA-F]{64}", sha256):
            raise InputError(f"{sha256!r} is not a SHA-256", fix="Give the 64 digits that sha256sum prints.")
        self._given = sha256
        self._digests: dict[str, dict[str, str]] = {}

    @property
    def is_given_unused(self) -> bool:
        return self._given is not None and not self._digests

    def update(
        self,
        file: Path,
        old: RecipeText,
        new: RecipeText,
        platforms: Sequence[str],
        render: Callable[[RecipeText, str], Sequence[Variant]],
    ) -> tuple[RecipeText, list[Finding]]:
        """`new` has the new version. Further platforms are rendered only while checksums are left over."""
        spans = new.uncommented(_DIGEST)
        unseen = {span.text.lower() for span in spans}
        updates: dict[str, str] = {}
        findings: list[Finding] = []
        for platform in platforms:
            try:
                before, after = (distinct_sources(*render(text, platform)) for text in (old, new))
            except InputError:  # the recipe need not work on any but the first
                continue
            moved = [source for source in after if _origin(source) not in map(_origin, before)]
            findings += _check_sources(after, moved, file)
            for source in moved:
                for stale, fresh in self._updates(source):
                    if updates.setdefault(stale, fresh) != fresh:
                        fix = "Give each archive its own checksum."
                        raise InputError("two archives share a checksum", file=display_path(file), fix=fix)
            unseen -= {str(value).lower() for source in after for value in source.values()}
            if not unseen:
                break
        for span in spans:
            if span.text.lower() in unseen and re.search(
                "sha|md5|sum|hash", new.lines[new.line_of(span) - 1]
            ):
                message = "this checksum was kept: no variant that was rendered uses it"
                findings.append(
                    SOURCE_NOT_UPDATED.finding(message, file=display_path(file), line=new.line_of(span))
                )
        for stale in updates.keys() - {span.text.lower() for span in spans}:
            message = f"the checksum {stale} is not written in the recipe; it should become {updates[stale]}"
            findings.append(SOURCE_NOT_UPDATED.finding(message, file=display_path(file)))
        edits = {span: updates[span.text.lower()] for span in spans if span.text.lower() in updates}
        return new.edited(edits), findings

    def _updates(self, source: _Source) -> Iterator[tuple[str, str]]:
        urls = [
            str(url)
            for url in (source["url"] if isinstance(source.get("url"), list) else [source.get("url")])
            if url
        ]
        for kind in (kind for kind in CHECKSUMS if urls and source.get(kind)):
            if urls[0] not in self._digests:
                self._digests[urls[0]] = self._as_given() if self._given else _download(urls)
            if kind not in self._digests[urls[0]]:
                raise InputError(f"the recipe has a checksum of the kind {kind}", fix="Leave --sha256 out.")
            yield str(source[kind]).lower(), self._digests[urls[0]][kind]

    def _as_given(self) -> dict[str, str]:
        if self._digests:
            raise InputError(
                "more than one archive changes", fix="Leave --sha256 out, to have them downloaded."
            )
        return {"sha256": str(self._given).lower()}


def _origin(source: _Source) -> list[str]:
    """Leaves out `path`, which depends on the temporary folder in which the recipe was rendered."""
    return [str(source.get(key)) for key in _ORIGIN_KEYS]


def _check_sources(sources: Sequence[_Source], moved: Sequence[_Source], file: Path) -> Iterator[Finding]:
    """Report what the new version did not update.

    An unchanged source beside a changed one, or beside a folder, is taken for a bundled dependency.
    """
    if sources and not moved and not any(source.get("path") for source in sources):
        address = next(str(sources[0][key]) for key in (*_ORIGIN_KEYS, *sources[0]) if sources[0].get(key))
        message = f"the source does not depend on the version: {redact(address)}"
        yield SOURCE_NOT_UPDATED.finding(message, file=display_path(file))
    for source in moved:
        if source.get("expected_commit"):
            yield SOURCE_NOT_UPDATED.finding("expected_commit is still the old one", file=display_path(file))


def _download(urls: Sequence[str]) -> dict[str, str]:
    """Each kind of checksum, from the first mirror that has the file."""
    for mirror in urls[:-1]:
        with suppress(ForgelineError):
            return _download([mirror])
    _log.info("Downloading %s", redact(urls[-1]))
    digests = {kind: hashlib.new(kind, usedforsecurity=False) for kind in CHECKSUMS}
    for chunk in web.read_chunks(
        urls[-1], fix="Check that the release is there, or give its checksum with --sha256."
    ):
        for digest in digests.values():
            digest.update(chunk)
    return {kind: digest.hexdigest() for kind, digest in digests.items()}

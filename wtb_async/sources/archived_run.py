"""The pages that a live run archived, for a tool that joins it later."""

import msgspec

from wtb_async.errors import SessionError
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.session import RENDERING
from wtb_async.sources.base import FrozenSource
from wtb_async.sources.renderings import Archived
from wtb_async.store.archive import ArchiveIndex
from wtb_async.store.files import ARCHIVE_FILE
from wtb_async.store.journal import Journal


class ArchivedRun(FrozenSource):
    """Each site answers as it did for the run's first tool, or fails as it did."""

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal
        self.archive = ArchiveIndex(journal.folder / ARCHIVE_FILE, RENDERING)
        self._indexes = {site.url: index for index, site in journal.sites()}
        self.renderer = Archived(self.archive) if journal.run.settings.rendered else None

    def _read(self, url: str) -> Response:
        indexes = [self._indexes[url]] if url in self._indexes else []
        for old in self._journal.sessions(self._journal.run.tools[0].key, indexes):
            offset = self.archive.offset_of(url, None, old.html_sha256 or "")
            if offset and not (old.failure and old.failure.code is Code.SHARED_PAGE):
                response = self.archive.read(offset).response
                assert response
                return msgspec.structs.replace(
                    response,
                    url=old.final_url or url,
                    fetched_with="replay",
                    captured_at=old.fetched_at,
                )
            if failure := old.failure:
                raise SessionError(failure.code, failure.reason, failure.detail)
        raise SessionError(Code.NOT_ARCHIVED, "Not in the archive", url)

"""Read the files that an issue links to, without downloading them again on every event."""

from bot.github.attachments import AttachmentFetcher, Download
from bot.triage.decisions import Decisions
from bot.triage.thread import Thread

CACHED_CHARACTERS = 32 * 1024 * 1024
CACHED_ISSUES = 256


class Uploads:
    """An upload never changes, so the same links give the same text."""

    def __init__(self, fetcher: AttachmentFetcher | None) -> None:
        self._fetcher = fetcher
        self._recent: dict[tuple[str, ...], list[Download]] = {}

    async def of(self, thread: Thread, decisions: Decisions) -> list[Download]:
        """The reporter's uploads, and those of the `/triage` comments."""
        if self._fetcher is None:
            return []
        brought = [each for each in thread.comments if each.id in decisions.triage_comment_ids]
        replies = [each for each in thread.comments if each.author == thread.author]
        texts = [*(each.body for each in brought), thread.body, *(each.body for each in replies)]
        links = tuple(self._fetcher.links(texts))
        if not links:
            return []
        downloads = self._recent.pop(links, None)
        if downloads is None:
            downloads = await self._fetcher.fetch(links)
        if not any(download.transient for download in downloads):
            self._keep(links, downloads)
        return downloads

    def _keep(self, links: tuple[str, ...], downloads: list[Download]) -> None:
        self._recent[links] = downloads
        while len(self._recent) > CACHED_ISSUES or self._characters() > CACHED_CHARACTERS:
            del self._recent[next(iter(self._recent))]

    def _characters(self) -> int:
        return sum(len(each.text) for downloads in self._recent.values() for each in downloads)

"""How slow or surprising work reaches the user, whichever interface they are at."""

from .catalogue import Words


class Reporter:
    """This one stands in when there is nobody to tell."""

    def report(self, words: Words) -> None:
        """Something that the user should know, and that is no part of the conversation."""

    def progress(self, what: Words, done: int, total: int) -> None:
        """A long wait, such as a download."""

    async def allow_download(self, what: str) -> bool:
        return False

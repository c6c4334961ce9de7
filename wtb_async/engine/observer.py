"""How the engine tells a user interface what is happening."""

import logging

from wtb_async.records.session import Session


class Observer:
    """Logs notices and ignores the rest. The command line overrides each method."""

    def notice(self, message: str) -> None:
        logging.getLogger("wtb_async").warning("%s", message)

    def started(self, due: int, done: int) -> None:
        """`due` sessions are to be measured now, and `done` were finished earlier."""

    def recorded(self, session: Session) -> None:
        """A session has reached the journal."""

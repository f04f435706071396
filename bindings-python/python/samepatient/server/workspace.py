"""The console's state for each user between requests. It is kept in memory only."""

import time
from collections import deque
from dataclasses import dataclass, field

_UNDO_DEPTH = 50
_VIEW_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Notice:
    """A message at the top of the user's next page.

    Attributes:
        links: The text and path of each link after the message.
        saved_draft: The name of a draft that was saved, so that the browser can discard its copy.
    """

    text: str
    is_error: bool = False
    links: tuple[tuple[str, str], ...] = ()
    saved_draft: str = ""


@dataclass(frozen=True)
class UndoStep:
    """An event that the undo key reverts. Only a decision on one pair, its `entry`, needs no confirmation."""

    event: int
    label: str
    entry: int | None = None


@dataclass
class Workspace:
    """One user's state.

    Attributes:
        drafts: Notes and reasons that were submitted but not saved, by the name of their form.
        skipped_entries: The queue entries skipped in the current pass through the queue.
        reveal_path: The page whose next request shows identifiers in full.
        open_entry: The queue entry last opened, and the monotonic time of that.
    """

    notice: Notice | None = None
    undo_steps: deque[UndoStep] = field(default_factory=lambda: deque(maxlen=_UNDO_DEPTH))
    search_text: str = ""
    drafts: dict[str, str] = field(default_factory=dict)
    skipped_entries: set[int] = field(default_factory=set)
    reveal_path: str | None = None
    open_entry: tuple[int, float] | None = None

    def pop_notice(self) -> Notice | None:
        """The notice, which is shown once."""
        notice, self.notice = self.notice, None
        return notice

    def pop_reveal(self, path: str) -> bool:
        """Whether a reveal was requested for `path`. Reloading or returning to the page masks it again."""
        requested, self.reveal_path = self.reveal_path, None
        return requested == path

    def mark_open(self, entry: int) -> None:
        """Notes that the user has this queue entry open."""
        self.open_entry = (entry, time.monotonic())

    def report_success(self, step: UndoStep, notice: Notice) -> None:
        """Confirms a saved change, and puts it on the undo key."""
        self.undo_steps.append(step)
        self.drafts.pop(notice.saved_draft, None)
        self.notice = notice

    def remove_undo_step(self, event: int) -> UndoStep | None:
        """Takes an event off the undo key."""
        step = next((step for step in self.undo_steps if step.event == event), None)
        if step is not None:
            self.undo_steps.remove(step)
        return step


class Workspaces:
    """Every user's workspace."""

    def __init__(self) -> None:
        self._workspaces: dict[str, Workspace] = {}

    def get(self, name: str) -> Workspace:
        """The workspace of the user `name`."""
        return self._workspaces.setdefault(name, Workspace())

    def clear(self, name: str) -> None:
        """Discards the workspace of a user who signed out."""
        self._workspaces.pop(name, None)

    def get_colleague_entries(self, name: str) -> dict[int, str]:
        """The queue entries that users other than `name` opened recently, with their names."""
        since = time.monotonic() - _VIEW_TIMEOUT_SECONDS
        views = [(other, workspace.open_entry) for other, workspace in self._workspaces.copy().items() if other != name]
        return {view[0]: other for other, view in views if view is not None and view[1] > since}

"""Decide which messages of a mailbox have a clear label, and so can be learned."""

from collections import Counter
from collections.abc import Mapping

import msgspec

from spamodds.errors import UsageError
from spamodds.label import Label
from spamodds.sources.account.roles import FolderRole, role_of
from spamodds.sources.account.store import DELETED, DRAFT, SEEN, Folder, FolderTree, ListedMessage, MailStore
from spamodds.sources.item import Problem

MARKED_JUNK = {"$junk", "junk"}
MARKED_NOT_JUNK = {"$notjunk", "notjunk", "nonjunk"}
OWN_VERDICT = "tagged by spamodds and not confirmed"


class FolderPlan(msgspec.Struct):
    folder: Folder
    role: FolderRole
    to_learn: list[ListedMessage] = []
    left_out: Counter[str] = msgspec.field(default_factory=Counter)
    problem: Problem | None = None


def make_plan(store: MailStore, chosen: Mapping[str, FolderRole], recent_from: float) -> list[FolderPlan]:
    """A plan for each folder, those of spam first. `chosen` gives roles by name, whatever they would be."""
    roles = folder_roles(store, chosen)
    plans = [plan_folder(store, folder, role, recent_from) for folder, role in roles.items()]
    return sorted(plans, key=lambda plan: [Label.SPAM, Label.HAM, None].index(plan.role.label))


def folder_spelling(name: str) -> str:
    """The same for a name in any letter case, with dots or with slashes."""
    return name.casefold().replace(".", "/").strip("/")


def folder_roles(store: FolderTree, chosen: Mapping[str, FolderRole]) -> dict[Folder, FolderRole]:
    folders = store.folders()
    known = {folder_spelling(folder.name) for folder in folders}
    if unknown := [name for name in chosen if folder_spelling(name) not in known]:
        raise UsageError(
            f"{store.source} has no folder {unknown[0]!r}; --dry-run without that option lists them"
        )
    wanted = {folder_spelling(name): role for name, role in chosen.items()}
    by_path: dict[tuple[str, ...], FolderRole] = {}
    roles = {}
    for folder in sorted(folders, key=lambda folder: folder.path):
        path = folder.path
        parent = next(
            (by_path[path[:end]] for end in range(len(path) - 1, 0, -1) if path[:end] in by_path), None
        )
        usual = FolderRole.SHARED if folder.shared else role_of(path, folder.flags, parent)
        role = wanted.get(folder_spelling(folder.name), usual)
        roles[folder] = by_path[path] = (
            usual if (usual, role) == (FolderRole.INBOX, FolderRole.KEPT) else role
        )
    return roles


def plan_folder(store: MailStore, folder: Folder, role: FolderRole, recent_from: float) -> FolderPlan:
    plan = FolderPlan(folder, role)
    messages = store.messages(folder) if role.label else []
    if isinstance(messages, Problem):
        plan.problem = messages
        return plan
    # A Sieve rule files tagged mail too, so outside Junk it takes a reader to overrule the tag.
    confirming = MARKED_JUNK if role == FolderRole.JUNK else {SEEN, *MARKED_NOT_JUNK}
    unconfirmed = [one for one in messages if role != FolderRole.INBOX and not one.flags & confirming]
    verdicts = zip(unconfirmed, store.own_verdicts(folder, unconfirmed) if unconfirmed else (), strict=True)
    tagged = {message.key for message, verdict in verdicts if verdict.startswith("Yes")}
    for message in messages:
        if reason := OWN_VERDICT if message.key in tagged else objection(message, role, recent_from):
            plan.left_out[reason] += 1
        else:
            plan.to_learn.append(message)
    return plan


def objection(message: ListedMessage, role: FolderRole, recent_from: float) -> str | None:
    """Why the message's folder does not settle its label."""
    if DELETED in message.flags:
        return "deleted"
    if DRAFT in message.flags:
        return "drafts"
    if role == FolderRole.JUNK:
        return "marked as not junk" if message.flags & MARKED_NOT_JUNK else None
    if message.flags & MARKED_JUNK and not message.flags & MARKED_NOT_JUNK:
        return "marked as junk"
    if role == FolderRole.INBOX and SEEN not in message.flags:
        return "unread"
    return "too recent" if role == FolderRole.INBOX and message.arrived > recent_from else None

"""Find the Maildirs under a folder, and tell from each one's path whose it is."""

import os
import pwd
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from spamodds.printable import printable
from spamodds.settings.addresses import canonical_user
from spamodds.sources.account.confined import open_folder, resolve_trusted, subfolders
from spamodds.sources.account.maildir import Maildir
from spamodds.sources.item import Problem
from spamodds.sources.server.mailbox import Mailbox

MAILDIR_NAMES = ("Maildir", ".maildir", "maildir")
# These can as well be a user's name, or hold many users.
UNCERTAIN_NAMES = ("mail", "Mail")
DBOX_NAMES = {"mdbox", "sdbox", "mailboxes"}
NOT_MAIL = {"lost+found"}
MAX_DEPTH = 8
# The one system account whose home holds other people's mail.
SHARED_ACCOUNT = "vmail"
DOMAIN = re.compile(r"(?!tmp\.)([\w-]+\.)+(?!(bak|backup|old|orig)$)([^\W\d_]{2,}|xn--[\w-]+)")
# Large sites spread their users over folders such as a/n/n, or 4f.
SPREADING = re.compile(r"[\w.-]{1,2}")
# iRedMail adds the time of creation to the user's name.
CREATED = re.compile(r"-\d{4}(\.\d\d){5}$")


class MaildirTree:
    """No link below the root is followed."""

    def __init__(self, root: str) -> None:
        self.name = os.path.abspath(root)
        self._given = root

    def mailboxes(self) -> Iterator[Mailbox | Problem]:
        try:
            root = resolve_trusted(self._given)
        except OSError as error:
            yield Problem.unreadable(self.name, error)
            return
        found = list(search(root, 0))
        yield from found
        if all(isinstance(one, Problem) and not one.status for one in found):
            yield Problem(self.name, "it holds no Maildir. Is its disk mounted?", os.EX_NOINPUT)

    def has_removed(self, source: str, parent_id: int, intact: Collection[str]) -> bool:
        """The user's own folder must be gone, from a disk that shows by its other mail that it is mounted."""
        home = home_of(source)
        # An automounter hides a home folder while its server is down.
        if account_at(home, os.path.basename(home)):
            return False
        place = home
        while place != "/":
            try:
                found = inode(place)
            except FileNotFoundError:
                place = os.path.dirname(place)
                continue
            except OSError:
                return False
            # A domain that has lost its last user has no other mail, but is still the same folder.
            same = place == os.path.dirname(home) and found == parent_id
            around = os.path.dirname(place) if same else place
            return place != home and any(other.startswith(f"{around}/") for other in intact)
        return False


def search(place: str, depth: int) -> Iterator[Mailbox | Problem]:
    try:
        names, links = subfolders(place)
        login = account_at(place)
        for inner in (os.path.join(place, name) for name in MAILDIR_NAMES if name in names):
            if may_have_mail(inner):
                yield mailbox(inner)
                return
        if has_mail(place, names):
            yield mailbox(place)
            return
        if names & DBOX_NAMES and is_dbox(place, names):
            yield Problem(place, "it is in Dovecot's mdbox or sdbox format; use --doveadm")
            return
        # A user must not pass off folders in their home as other people's mailboxes.
        if login and (depth or names.intersection(UNCERTAIN_NAMES)):
            inside = [os.path.join(place, name) for name in UNCERTAIN_NAMES if name in names]
            own = [mailbox(path) for path in inside if may_have_mail(path)][:1]
            if depth or own:
                yield from own
                links &= {*MAILDIR_NAMES}
                names = set()
    except OSError as error:
        yield Problem.unreadable(place, error)
        return
    for name in sorted(links):
        if name in MAILDIR_NAMES or not name.startswith("."):
            yield Problem(os.path.join(place, name), "it is a link, which is not followed", os.EX_OK)
    for name in sorted(names - NOT_MAIL) if depth < MAX_DEPTH else ():
        # Hidden folders hold snapshots, which would bring back users who have gone.
        if not name.startswith("."):
            yield from search(os.path.join(place, name), depth + 1)


def has_mail(place: str, names: set[str]) -> bool:
    """Whether it is a Maildir, or has its inbox in one."""
    if "cur" not in names and "INBOX" in names:
        names = subfolders(os.path.join(place, "INBOX"))[0]
    return "cur" in names or {"new", "tmp"} <= names


def may_have_mail(place: str) -> bool:
    """One that cannot be read is still its user's, who can then be left out, and does not count as gone."""
    try:
        return has_mail(place, subfolders(place)[0])
    except OSError:
        return True


def is_dbox(place: str, names: set[str]) -> bool:
    return "mailboxes" not in names or "INBOX" in subfolders(os.path.join(place, "mailboxes"))[0]


def mailbox(source: str) -> Mailbox:
    home = home_of(source)
    return Mailbox(canonical_user(printable(user_of(home))), Maildir(source), inode(os.path.dirname(home)))


def home_of(source: str) -> str:
    """The user's own folder, which is the Maildir itself or the one around it."""
    parent, name = os.path.split(source)
    if name in UNCERTAIN_NAMES:
        # In example.org/mail it is a user, but not in example.org/john.doe/mail.
        return source if domain_above(source) and not domain_above(parent) else parent
    return parent if name in MAILDIR_NAMES else source


def user_of(home: str) -> str:
    if login := account_at(home):
        return login
    name = CREATED.sub("", os.path.basename(home))
    domain = "" if "@" in name else domain_above(home)
    return f"{name}@{domain}" if domain else name


def domain_above(home: str) -> str:
    names = reversed(home.split("/")[:-1])
    nearest = next((name for name in names if not SPREADING.fullmatch(name)), "")
    return nearest if DOMAIN.fullmatch(nearest) else ""


def account_at(place: str, login: str | None = None) -> str | None:
    """The system user whose home this is. Without a `login` to try, the folder's owner is tried."""
    with suppress(KeyError, OSError, ValueError):
        account = pwd.getpwnam(login) if login else pwd.getpwuid(os.lstat(place).st_uid)
        if account.pw_uid and account.pw_name != SHARED_ACCOUNT and os.path.realpath(account.pw_dir) == place:
            return account.pw_name
    return None


def inode(place: str) -> int:
    with open_folder(place, to_list=False) as folder:
        return os.fstat(folder).st_ino

"""Settings of `spamodds sweep`."""

from typing import Annotated

from msgspec import Meta

from spamodds.settings.addresses import Pattern
from spamodds.settings.section import Section


def clean_root(text: str) -> str:
    if not text.startswith("/") or "\0" in text:
        raise ValueError("write the whole path of a folder, such as /var/vmail")
    return text


class SweepSettings(Section, frozen=True):
    """Learning each night from what users did with their mail."""

    roots: Annotated[
        tuple[Annotated[str, Meta(extra={"clean": clean_root})], ...],
        Meta(description="The folders that hold the users' Maildirs.", examples=[["/var/vmail", "/home"]]),
    ] = ()
    doveadm: Annotated[bool, Meta(description="Read every Dovecot user's mail through `doveadm`.")] = False
    doveadm_users: Annotated[
        tuple[Annotated[str, Meta(min_length=1)], ...],
        Meta(
            description="The users for `doveadm`, if Dovecot cannot list them, as with a static userdb.",
            examples=[["ann@example.org", "bob@example.org"]],
        ),
    ] = ()
    exclude: Annotated[
        tuple[Pattern, ...],
        Meta(
            description="Addresses, logins and domains to leave out. What was swept from them is erased.",
            examples=[["abuse@example.org", "ann", "example.net"]],
        ),
    ] = ()
    exclude_folders: Annotated[
        tuple[Annotated[str, Meta(min_length=1, extra={"may_have_spaces": True})], ...],
        Meta(
            description="Folders to leave out of every mailbox, with their subfolders. `*` matches any text.",
            examples=[["Private", "Archive/20*"]],
        ),
    ] = ()
    max_messages: Annotated[
        int, Meta(ge=1, description="The most messages that one sweep reads. Mailboxes get equal shares.")
    ] = 30_000
    max_per_mailbox: Annotated[
        int, Meta(ge=1, description="The most messages that one sweep reads from one mailbox.")
    ] = 1_000
    max_age_days: Annotated[int, Meta(ge=7, le=36_500, description="Older mail is not read.")] = 365
    keep_days: Annotated[
        int, Meta(ge=1, le=36_500, description="A swept message expires this long after it was learned.")
    ] = 180
    keep_per_mailbox: Annotated[
        int, Meta(ge=1, description="Above this many swept messages of one user, the oldest expire.")
    ] = 5_000

"""What a folder is for, by its special-use flags (RFC 6154) or its name."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import StrEnum

from spamodds.label import Label
from spamodds.sources.labels import label_of_folder


class FolderRole(StrEnum):
    """The values say, in a plan, why a folder is not learned."""

    INBOX = "inbox"
    JUNK = "junk"
    KEPT = "kept"
    TRASH = "trash"
    DRAFTS = "drafts"
    SENT = "sent mail"
    VIEW = "a view of other folders"
    SHARED = "shared from elsewhere"
    OTHER = "not received mail"
    UNCLEAR = "might be spam or trash; to learn it, use --spam-folder or --ham-folder"
    SKIPPED = "--skip-folder"

    @property
    def label(self) -> Label | None:
        return {FolderRole.INBOX: Label.HAM, FolderRole.KEPT: Label.HAM, FolderRole.JUNK: Label.SPAM}.get(
            self
        )


FLAGS = {
    "\\junk": FolderRole.JUNK,
    "\\trash": FolderRole.TRASH,
    "\\drafts": FolderRole.DRAFTS,
    "\\sent": FolderRole.SENT,
    "\\all": FolderRole.VIEW,
    "\\flagged": FolderRole.VIEW,
    "\\important": FolderRole.VIEW,
}
# After a change here, run scripts/report-ham-sieve.py, so that Dovecot goes by the same names.
COMMON_NAMES = {
    FolderRole.JUNK: """
        junk, junk mail, junk e-mail, spam, bulk mail, spamverdacht, unerwünscht, indésirables,
        courrier indésirable, éléments indésirables, pourriel, pourriels, correo no deseado, no deseado,
        correo basura, posta indesiderata, indesiderata, lixo eletrônico, lixo eletrónico, ongewenste e-mail,
        ongewenst, skräppost, søppelpost, uønsket post, uønsket e-post, uønsket mail, roskaposti,
        wiadomości-śmieci, niechciane, nevyžádaná pošta, nevyžiadaná pošta, levélszemét, gereksiz e-posta,
        istenmeyen, e-mail nedorit, спам, нежелательная почта, небажана пошта, ανεπιθύμητα,
        ανεπιθύμητη αλληλογραφία, דואר זבל, 迷惑メール, 垃圾邮件, 垃圾郵件,
        스팸, 스팸함, 스팸메일함, 정크 메일""",
    FolderRole.TRASH: """
        trash, bin, deleted, deleted items, deleted messages, wastebasket, expunged, papierkorb,
        gelöscht, gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos, itens eliminados,
        prullenbak, prullenmand, verwijderde items, papperskorg, papperskorgen, borttagna objekt, papirkurv,
        slettet post, slettede elementer, roskakori, poistetut, kosz, elementy usunięte, koš,
        odstraněná pošta, kuka, törölt elemek, çöp kutusu, silinmiş öğeler, корзина, удаленные, кошик,
        удалённые, видалені, gelöschte, supprimés, eliminados, κάδος, διαγραμμένα, אשפה,
        ゴミ箱, ごみ箱, 削除済みアイテム, 已删除, 已删除邮件, 垃圾桶, 垃圾箱, 휴지통, 지운 편지함""",
    FolderRole.DRAFTS: """
        drafts, draft, templates, entwürfe, vorlagen, brouillons, modèles, borradores, bozze,
        rascunhos, concepten, utkast, kladder, luonnokset, wersje robocze, kopie robocze, szkice, koncepty,
        piszkozatok, taslaklar, черновики, чернетки, πρόχειρα, טיוטות, 下書き, 草稿, 草稿箱, 임시보관함""",
    FolderRole.SENT: """sent, sent items, sent mail, sent messages, outbox, unsent messages, gesendet,
        gesendete elemente, gesendete objekte, postausgang, envoyés, éléments envoyés, messages envoyés,
        enviados, enviadas, elementos enviados, itens enviados, inviata, inviati, posta inviata, verzonden,
        verzonden items, skickat, skickade objekt, sendt, sendt post, sendte elementer, lähetetyt, wysłane,
        elementy wysłane, odeslané, odeslaná pošta, elküldött elemek, gönderilmiş öğeler, gönderilenler,
        отправленные, надіслані, απεσταλμένα, נשלחו, 送信済み, 送信済みアイテム, 送信済みメール,
        已发送, 已发送邮件, 寄件備份, 보낸편지함""",
    FolderRole.UNCLEAR: "bulk",
    FolderRole.VIEW: "all mail, virtual",
    FolderRole.OTHER: "calendar, contacts, notes, tasks, journal, sync issues, kalender, kontakte, notizen",
}
# Mail in these is not to be taken for ham.
DISCARDED = (FolderRole.JUNK, FolderRole.TRASH, FolderRole.UNCLEAR)
# These make a name unclear even inside a word. The names above do so as whole words: `Old Bin`, not `Robin`.
SUSPECT = (
    "spam",
    "junk",
    "quarant",
    "phish",
    "trash",
    "deleted",
    "papierkorb",
    "спам",
    "корзин",
    "карантин",
    "已删除",
    "垃圾",
    "迷惑",
    "ゴミ箱",
    "스팸",
)
# Folders that only hold the others.
ROOTS = ("inbox", "gmail", "googlemail")


def letters_of(name: str) -> str:
    """The letters of a name, without case or accents."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", name.casefold())))


NAMES = {letters_of(name): role for role, names in COMMON_NAMES.items() for name in names.split(",")}


def role_of(path: Sequence[str], flags: Collection[str] = (), parent: FolderRole | None = None) -> FolderRole:
    """The role of a folder, given the names down to it and the role of the nearest folder above."""
    if flagged := [role for flag, role in FLAGS.items() if flag in flags]:
        return flagged[0]
    if [name.upper() for name in path] == ["INBOX"]:
        return FolderRole.INBOX
    names = [letters_of(name) for name in path]
    named = [NAMES[name] for name in names if name in NAMES]
    if silent := [
        role for role in (parent, *named) if role and not role.label and role != FolderRole.UNCLEAR
    ]:
        return silent[0]
    if label_of_folder(path[-1]) == Label.HAM:
        return FolderRole.KEPT
    # Deeper down, as in Projects/Spam, the name may only say what the mail is about.
    top = next((name for name in names if name not in ROOTS), "")
    if parent == FolderRole.JUNK or NAMES.get(top) == FolderRole.JUNK:
        return FolderRole.JUNK
    return FolderRole.UNCLEAR if any(map(is_suspect, path)) else FolderRole.KEPT


def is_suspect(name: str) -> bool:
    words = [letters_of(word) for word in re.split(r"[\W\d_]+", unicodedata.normalize("NFC", name))]
    phrases = ("".join(words[start : start + size]) for start in range(len(words)) for size in range(1, 5))
    whole = letters_of(name)
    return any(letters_of(part) in whole for part in SUSPECT) or any(
        NAMES.get(phrase) in DISCARDED for phrase in (whole, *phrases)
    )


def decoded(name: str) -> str:
    """A folder's name, which servers store in IMAP's modified UTF-7."""
    if "&" in name and name.isascii():
        from imapclient import imap_utf7

        with suppress(UnicodeError):
            return str(imap_utf7.decode(name.encode()))
    return name

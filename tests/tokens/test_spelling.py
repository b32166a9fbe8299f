"""The same words give the same tokens, however they are encoded or disguised."""

import base64
import binascii
import quopri
import unicodedata

import pytest

from testkit.tokens import html, multipart, part, tokens, words

TEXT = "Günstige Uhren für alle"
WORDS = ["günstige", "uhren", "für", "alle"]
PLAIN = "text/plain; charset=utf-8"


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("8bit", TEXT.encode()),
        ("base64", base64.encodebytes(TEXT.encode())),
        ('"BASE64" ', base64.encodebytes(TEXT.encode())),
        ("quoted-printable", quopri.encodestring(TEXT.encode())),
        ("Quoted-Printable", b"G=c3=bcns=\ntige Uh= \t\nren f=C3=\n=BCr alle"),
        ("x-uuencode", b"begin 644 text\n" + binascii.b2a_uu(TEXT.encode()) + b"`\nend\n"),
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_transfer_encodings_and_line_ends_make_no_difference(encoding, body, line_end):
    raw = part(body, PLAIN, f"Content-Transfer-Encoding: {encoding}")
    assert tokens(raw.replace(b"\n", line_end)) == tokens(part(TEXT))


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("latin1", "cp1252", "cœur café"),
        ('"ISO_8859-1"', "cp1252", "cœur café"),
        ("iso-8859-15", "iso8859-15", "cœur café"),
        ("us-ascii", "utf-8", "cœur café"),
        ("us-ascii", "cp1252", "cœur café"),
        ("unheard-of", "utf-8", "cœur café"),
        ("unheard-of", "cp1252", "cœur café"),
        ("rot13", "utf-8", "cœur café"),
        ("utf8", "utf-8", "cœur café"),
        ("utf-7", "utf-7", "cœur café"),
        ("unicode-1-1-utf-7", "utf-7", "cœur café"),
        ("utf-16", "utf-16", "cœur café"),
        ("utf-16be", "utf-16-be", "cœur café"),
        ("utf-32", "utf-32", "cœur café"),
        ("ibm850", "cp850", "müde café"),
        ("x-mac-roman", "mac-roman", "cœur café"),
        ("koi8-r", "koi8-r", "дешёвые часы"),
        ("cp1251", "cp1251", "дешёвые часы"),
        ("x-cp1251", "cp1251", "дешёвые часы"),
        ("iso-8859-8-i", "iso8859-8", "שלום עולם"),
        ("gb2312", "gbk", "發票 代开"),
        ("cp936", "gbk", "發票 代开"),
        ("hz-gb-2312", "hz", "代开"),
        ("big5", "big5", "發票"),
        ("x-sjis", "cp932", "髙橋の無料"),
        ("iso-2022-jp", "iso2022-jp", "無料です"),
        ("euc-jp", "euc-jp", "無料です"),
        ("ks_c_5601-1987", "cp949", "똠방 무료"),
        ("iso-2022-kr", "iso2022-kr", "무료"),
        ("tis-620", "cp874", "ฟรีวันนี้"),
    ],
)
def test_charsets_and_their_aliases_make_no_difference(label, codec, text):
    body = base64.encodebytes(text.encode(codec))
    raw = part(body, f"text/plain; charset={label}", "Content-Transfer-Encoding: base64")
    assert words(raw) == words(part(text)) != []


@pytest.mark.parametrize(
    "subject",
    [
        TEXT.encode(),
        TEXT.encode("latin-1"),
        b"=?utf-8?B?" + base64.b64encode(TEXT.encode()) + b"?=",
        b"=?ISO-8859-1*de?q?G=FCnstige_Uhren?= =?iso-8859-1?Q?_f=FCr?= alle",
        b"=?utf-8?Q?G=C3?=\n =?utf-8?Q?=BCnstige Uhren f=C3=BCr?=\talle",
        b"G=?utf-8?b?w7w?=nstige\n Uhren =?unheard-of?q?f=C3=BCr?= alle",
        b"[SPAM] " + TEXT.encode(),
        b"*****SPAM***** " + TEXT.encode(),
    ],
)
def test_header_encodings_make_no_difference(subject):
    assert words(b"Subject: " + subject + b"\n\n", "subject") == WORDS


@pytest.mark.parametrize(
    "parameter",
    [
        'filename="Rechnung März.pdf"',
        "FileName*=utf-8''Rechnung%20M%C3%A4rz.pdf",
        "filename*1*=%E4rz.pdf;\n filename*0*=iso-8859-1'de'Rechnung%20M",
        'filename*0="Rechnung "; filename*1="März.pdf"',
        'filename="=?utf-8?Q?Rechnung_M=C3=A4rz.pdf?="',
    ],
)
def test_file_name_encodings_make_no_difference(parameter):
    raw = multipart(part("x", "application/pdf", f"Content-Disposition: attachment; {parameter}"))
    assert {"structure filename:rechnung", "structure filename:märz", "structure extension:pdf"} <= tokens(
        raw
    )


@pytest.mark.parametrize(
    "text", [TEXT.upper(), unicodedata.normalize("NFD", TEXT), TEXT.replace(" ", "\xa0\u2003")]
)
def test_case_normal_form_and_kind_of_space_make_no_difference(text):
    assert tokens(part(text)) == tokens(part(TEXT))


@pytest.mark.parametrize(
    ("text", "upper"), [("straße", "STRASSE"), ("οδός", "ΟΔΌΣ"), ("ılık için", "ILIK İÇİN")]
)
def test_case_makes_no_difference_in_any_language(text, upper):
    assert words(part(text)) == words(part(upper))


@pytest.mark.parametrize(
    ("text", "disguise"),
    [
        ("𝐜𝐡𝐞𝐚𝐩 𝓹𝓲𝓵𝓵𝓼", "styled-letter"),
        ("ｃｈｅａｐ ⓟⓘⓛⓛⓢ", "styled-letter"),
        ("ᴄʜᴇᴀᴘ 🅿🅸🅻🅻🆂", "styled-letter"),
        ("ch\u200beap pi\u2060l\ufeffl\U000e0041s", "invisible-character"),
        ("ch\xadeap pi\xadlls", "invisible-character"),
        ("c\u0336h\u0336e\u0336a\u0336p\u0336 pills", "invisible-character"),
        ("сhеар рills", "look-alike-letter"),
        ("СНЕАP ΡΙLLS", "look-alike-letter"),
        ("chеap pіlls", "look-alike-letter"),
        ("\u202esllip paehc\u202c", "reversed-text"),
        ("\u202epaehc\npills", "reversed-text"),
        ("ch\u202epae\u202c \u202es\u202dpill\u202c\u202c", "reversed-text"),
        ("c h e a p   p i l l s", "spaced-letters"),
        ("c h e a p\np i l l s", "spaced-letters"),
        ("C.H.E.A.P p-i-l-l-s", "spaced-letters"),
        ("cheap p_i_l_l_s", "spaced-letters"),
        ("c\xa0h\xa0e\xa0a\xa0p\xa0 p\u2009i\u2009l\u2009l\u2009s", "spaced-letters"),
    ],
)
def test_a_disguise_changes_no_word_and_is_itself_a_token(text, disguise):
    assert tokens(part(text)) == tokens(part("cheap pills")) | {f"structure disguise:{disguise}"}


@pytest.mark.parametrize(
    "body",
    [
        "<bdo dir=rtl>sllip <b>paehc</b></bdo>",
        "<p style='direction:rtl;unicode-bidi:bidi-override'>paehc</p>pills",
        "<p>&#8238;paehc</p><p>pills",
        "c h e a p &nbsp; p i l l s",
        "<table><td>c<td>h<td>e<td>a<td>p<tr><td>p<td>i<td>l<td>l<td>s</table>",
    ],
)
def test_html_that_turns_or_spaces_letters_gives_the_words(body):
    assert words(html(body)) == ["cheap", "pills"]


@pytest.mark.parametrize(
    "text", ["Es ist für 5 Tage günstig", "Ваш счёт уже готов", "to be or not to be done"]
)
@pytest.mark.parametrize("shift", range(4))
def test_spaced_letters_give_the_words_in_any_alphabet_and_position(text, shift):
    assert words(part(" " * shift + " ".join(text))) == words(part(text))


def test_a_reversed_subject_gives_its_words():
    assert words("Subject: \u202esllip paehc\n\n".encode(), "subject") == ["cheap", "pills"]


def test_latin_look_alikes_in_another_alphabet_make_no_difference():
    assert words(part("дeшёвыe чacы и Rolex")) == ["дешёвые", "часы", "и", "rolex"]


@pytest.mark.parametrize(
    "text",
    [
        "Ваш счёт от Example",
        "Καλημέρα κόσμε",
        "5 µm, 10 kΩ",
        "\u202eשלום עולם\u202c",
        "am I a U.S.A. fan",
        "1 2 3 4 5",
        "- - - - -",
        "a, b, c, d",
        "👩\u200d💻 🇩🇪 ok",
        "می\u200cخواهم",
    ],
)
def test_honest_text_is_no_disguise(text):
    assert not words(part(text), "structure")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("代开发票，优惠", ["代开", "开发", "发票", "优惠"]),
        ("今すぐ無料iPhone", ["今す", "すぐ", "ぐ無", "無料", "iphone"]),
        ("ﾌﾞﾗﾝﾄﾞ", ["ブラ", "ラン", "ンド"]),
        ("무료배송을", ["무료", "료배", "배송", "송을"]),
        (unicodedata.normalize("NFD", "무료배송"), ["무료", "료배", "배송"]),
        ("ฟรีวัน", ["ฟรี", "รีว", "ีวั", "วัน"]),
        ("मुफ्त उपहार", ["मुफ्त", "उपहार"]),
        ("win💰now—£5", ["win", "💰", "now", "£", "5"]),
    ],
)
def test_every_script_gives_useful_words(text, expected):
    assert words(part(text)) == expected


def test_flowed_lines_are_joined_as_the_sender_asked():
    assert words(part("che \nap pills", "text/plain; format=flowed; DelSp=Yes")) == ["cheap", "pills"]

"""Text that a reader does not see never lowers the score, and text that one may see can raise it."""

import pytest

from spamodds.mail.mime import parse
from spamodds.mail.text import body_text
from testkit.model import sample_estimator, score
from testkit.sample import HAM, SPAM
from testkit.tokens import TOKENIZER, html, multipart, part, tokens, words
from testkit.visibility import HIDDEN, SHOWING, UNCERTAIN

PITCH, FILLER = (body_text(parse(mail[0])) for mail in (SPAM, HAM))


def short(document):
    return document[-90:]


def fields_of(word, raw):
    return {token.split()[0] for token in tokens(raw) if token.split()[1:] == [word]} - {"opening"}


@pytest.mark.parametrize("document", HIDDEN, ids=short)
def test_what_no_client_shows_is_hidden(document):
    assert fields_of("filler", html(document)) == {"hidden"}


@pytest.mark.parametrize("document", UNCERTAIN, ids=short)
def test_what_only_some_clients_show_is_uncertain(document):
    assert fields_of("filler", html(document)) == {"alternative"}


@pytest.mark.parametrize("document", SHOWING, ids=short)
def test_what_only_seems_to_be_hidden_is_shown(document):
    assert fields_of("pitch", html(document)) == {"word"}


def test_unseen_text_never_lowers_the_score():
    estimator = sample_estimator()
    assert score(estimator, html(f"<p>{PITCH}</p>{FILLER}")) < score(estimator, html(f"<p>{PITCH}</p>"))
    for document in HIDDEN + UNCERTAIN:
        pitch = f"<pre style='color:#777;font-size:9pt'>{PITCH}</pre>"
        padded, bare = (html(pitch + document.replace("filler", text)) for text in (FILLER, "x"))
        assert score(estimator, padded) >= score(estimator, bare) - 0.01, document


@pytest.mark.parametrize(
    "body",
    [
        "<!--[if mso]>{pitch}<![endif]--><!--[if !mso]><!-->{filler}<!--<![endif]-->",
        "<style>@media(min-width:9px){{b{{display:none}}}}@media(max-width:9px){{i{{display:none}}}}</style>"
        "<b>{filler}</b><i>{pitch}</i>",
        '{filler}<img src=a.png alt="{pitch}">',
        "{filler}<details>{pitch}</details>",
        '{filler}<iframe srcdoc="<p>{pitch}"></iframe>',
    ],
)
def test_a_pitch_that_only_some_readers_see_gets_the_message_tagged(body):
    innocent, spam = (html(body.format(pitch=pitch, filler=FILLER)) for pitch in ("", PITCH))
    # If no word is shown to every reader, then nothing speaks for the message either.
    assert score(sample_estimator(), innocent) < 1
    assert 2.2 < score(sample_estimator(), spam) <= 3.9


@pytest.mark.parametrize(
    "selector", [":is(.a)", ":where(.a)", ":is(h1, body > .a)", "body :not(p)", ":is(:where(.a, .b))"]
)
def test_a_list_of_selectors_that_hides_filler_leaves_the_pitch_shown(selector):
    page = f"<style>{selector}{{display:none}}</style><p>{PITCH}</p><div class=a>{FILLER}</div>"
    assert words(html(page)) == words(html(f"<p>{PITCH}</p>"))
    assert score(sample_estimator(), html(page)) > 3.9


def test_a_preheader_and_a_button_for_outlook_cost_a_newsletter_nothing():
    extras = "<div hidden>Save money</div><!--[if mso]><p>Click here<![endif]--><img src=a alt='Free offer'>"
    tokenized = TOKENIZER.read(parse(html(extras + FILLER)))
    assert not tokenized.body_views
    assert words(html(extras + FILLER)) == words(html(FILLER))


def two_layouts(desktop, phone, hides_desktop="(max-width:600px)"):
    return html(
        f"<style>@media (max-width:600px){{.phone{{display:block!important;max-height:none!important}}}}"
        f"@media {hides_desktop}{{.desktop{{display:none}}}}</style><div class=desktop>{desktop}</div>"
        "<!--[if !mso]><!--><div class=phone style='display:none;max-height:0;overflow:hidden;mso-hide:all'>"
        f"{phone}</div><!--<![endif]-->"
    )


def test_a_newsletter_with_a_layout_for_phones_scores_as_without_it():
    text = f"{FILLER} <a href=https://example.org/>more</a>"
    assert words(two_layouts(text, text)) == words(html(text))
    assert score(sample_estimator(), two_layouts(text, text)) == pytest.approx(
        score(sample_estimator(), html(f"<div>{text}</div>")), abs=0.3
    )


def test_only_the_words_that_every_layout_shows_count_as_shown():
    assert words(two_layouts("both both filler " * 20, "both both other " * 20)) == ["both"]
    assert not words(two_layouts(FILLER, FILLER, hides_desktop="(min-width:1px)"))


def test_salt_that_a_class_hides_does_not_break_words():
    salted = "<style>.z{display:none}</style>ch<i class=z>qz</i>eap<i class=z> </i>er pills"
    assert words(html(salted)) == ["cheaper", "pills"]


def test_a_word_that_is_partly_uncertain_is_read_both_ways():
    raw = html("buy ch<i style=mso-hide:all>ea</i>p pills")
    assert (words(raw), words(raw, "alternative")) == (["buy", "chp", "pills"], ["(any)", "cheap"])


def test_display_decides_where_words_end():
    body = "<p style=display:inline>ch</p><b>eap</b><b style=display:block>pills</b>now"
    assert words(html(body)) == ["cheap", "pills", "now"]


@pytest.mark.parametrize(
    "picture",
    [
        "<div style='background:url(\"https://img.example.org/a.png\")'></div>",
        "<style>p{background-image:url(https://img.example.org/a.png)}</style><p>",
        "<table background=https://img.example.org/a.png>",
    ],
)
def test_a_background_picture_is_a_picture(picture):
    found = tokens(multipart(part("agenda"), html(picture), kind="alternative"))
    assert {"structure image-only", "link host:img.example.org", "alternative agenda"} <= found


IN_RELATED = part("pitch", "text/plain", "Content-ID: <b>")


@pytest.mark.parametrize(
    "raw",
    [
        multipart(part("filler"), part("pitch"), kind="alternative"),
        multipart(html("filler"), html("pitch"), kind="alternative"),
        multipart(part("pitch"), part("filler", "text/x-unknown"), kind="alternative"),
        multipart(html("pitch"), part("filler"), kind="related"),
        multipart(html("pitch"), html("filler"), kind="related"),
        multipart(part("filler"), IN_RELATED, kind='related; start="<b>"'),
        multipart(part("pitch"), part("filler", "text/x-unknown")),
    ],
)
def test_a_part_that_clients_pass_over_can_only_raise_the_score(raw):
    assert (fields_of("pitch", raw), fields_of("filler", raw)) == ({"word"}, {"alternative"})


@pytest.mark.parametrize(
    "costly",
    [
        "<style>" + "".join(f"p:not(.a{number}){{color:red}}" for number in range(5000)) + "</style>",
        "<style>u i i i i i i i i b{color:red}</style><u></u>" + "<i>" * 300 + "<b></b>" * 3000,
        "<b></b>" * 30_000,
    ],
    ids=["rules", "matching", "tags"],
)
def test_using_up_a_cap_does_not_turn_hidden_text_into_words(costly):
    raw = html(f"{costly}<p class=x>filler</p><style>.x{{display:none}}</style>")
    assert "filler" not in words(raw)

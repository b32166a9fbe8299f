"""HTML is read as it is displayed."""

import pytest

from testkit.tokens import html, multipart, part, tokens, words


@pytest.mark.parametrize(
    "body",
    [
        "<p>cheap</p><p>pills</p>",
        "cheap<br/>pills",
        "<table><tr><td>cheap<td>pills</table>",
        "&#99;he&#x61;p&nbsp;p&#105lls",
        "ch<!-- <p> -->eap pi<!-->l<!--x--!>ls",
        "<b>ch</b>e<span class=a>ap</span> <FONT size=+2>pi<wbr>l<made-up>ls",
        "<!DOCTYPE html><?xml x?><head><title>hello</title><STYLE>p {a: '<b>'}</STYLE></head>cheap pills",
        "<script>if (a<b) write('</p>')</script >cheap pills",
        "<style>" + ".rule { color: red }\n" * 20_000 + "</style>cheap pills",
        "<style>" + ".rule { color: red }\n" * 200_000 + "</style>cheap pills",
        "<style>" + ".rule{color:red}" * 200_000 + "</style>cheap pills",
        '<img alt="cheap &#112;ills">',
        '<a title="a > b" href=x>cheap</a> <input type=submit value=pills>',
        "<body></body></html>cheap pills",
        "cheap < pills",
        "ch\0eap pills<a href='never closed",
        '<div style="font-size:0"><span style="font-size:14px">cheap pills</span></div>',
        '<div style="visibility:hidden"><i style="visibility:visible">cheap pills</i></div>',
        '<table><td bgcolor="#000"><font color=white>cheap pills</font></td>',
        '<style>.button {background: blue}</style><p class=button style="color:#fff">cheap pills</p>',
        '<div style="height:0">cheap pills</div>',
        '<p style="font: 1em/1.2 serif; opacity: .9">cheap pills</p>',
        '<img hidden><br style="display:none">cheap pills',
    ],
    ids=lambda body: body[:50],
)
def test_only_what_is_displayed_gives_words(body):
    assert words(html(body)) == ["cheap", "pills"]


@pytest.mark.parametrize(
    "hiding",
    [
        "hidden",
        'style="display:none"',
        "STYLE='color: red ; DISPLAY : None !important'",
        'style="display&#58;none"',
        'style="display:/* no */none"',
        'style="visibility:hidden"',
        'style="opacity:0.0"',
        'style="font-size:0"',
        'style="font-size:1px"',
        'style="font:0/0 a"',
        'style="color:#FFF"',
        'style="color:transparent"',
        'style="color:rgb(10, 10, 10);background:#0b0b0b"',
        'style="display:inline-block;max-height:0px;overflow:hidden"',
        'style="position:absolute;left:-9999px"',
        'color="white"',
    ],
)
def test_hidden_text_is_a_field_of_its_own(hiding):
    plain = tokens(html("<font>cheap pi</font>lls"))
    hidden = tokens(html(f"<font>cheap pi</font><font {hiding}>agenda <b>minutes</b></font>lls"))
    assert hidden == plain | {"hidden (any)", "hidden agenda", "hidden minutes"}


@pytest.mark.parametrize(
    "body",
    [
        "<p hidden>agenda<p>cheap pills",
        "<p hidden>agenda<div>cheap pills</div>",
        "<ul><li hidden>agenda<li>cheap pills</ul>",
        "<div hidden><div>agenda</div><span>agenda</div>cheap pills",
        "<table><tr><td><span hidden>agenda</td><td>cheap pills</table>",
        "<div hidden><table><tr><td></div>agenda</table></div>cheap pills",
    ],
)
def test_hiding_ends_where_its_element_does(body):
    assert (words(html(body)), words(html(body), "hidden")) == (["cheap", "pills"], ["(any)", "agenda"])


def test_hidden_links_and_tags_are_not_evidence_of_their_own():
    found = tokens(html('pills <div hidden><a href="https://bank.example.com/"><b>x</b>y</a></div>'))
    assert {token for token in found if not token.startswith("hidden")} == tokens(html("pills"))


@pytest.mark.parametrize(
    ("body", "disguise"), [("pi<!-- -->lls", "split-word"), ("p&#105;lls", "escaped-letter")]
)
def test_breaking_up_a_word_is_a_token(body, disguise):
    assert tokens(html(body)) - tokens(html("pills")) == {f"structure disguise:{disguise}"}


def test_a_meta_charset_counts_when_the_header_has_none():
    body = '<meta http-equiv="Content-Type" content="text/html; charset=koi8-r">часы'.encode("koi8-r")
    assert words(part(body, "text/html")) == ["часы"]


@pytest.mark.parametrize(
    "shown", [html("cheap pills"), multipart(html("cheap pills"), kind="related", boundary="in")]
)
def test_a_plain_alternative_is_kept_apart_from_the_html_that_is_shown(shown):
    raw = multipart(part("agenda"), shown, kind="alternative")
    assert (words(raw), words(raw, "alternative")) == (["cheap", "pills"], ["(any)", "agenda"])


def test_a_plain_alternative_does_not_stand_in_for_a_picture():
    raw = multipart(part("agenda"), html('<img src="cid:1">'), kind="alternative")
    assert not words(raw)
    assert "structure image-only" in tokens(raw)


def test_a_plain_alternative_stands_in_for_blank_html():
    assert words(multipart(part("agenda"), html("<p></p>"), kind="alternative")) == ["agenda"]

"""Style sheets, markup and disguises that are costly to read. They are kinds of `bench.limits`."""

from collections.abc import Callable

from testkit.tokens import html, part

MULTIPART = part("--b\n", "multipart/mixed; boundary=b")
TWO_LAYOUTS = "<style>i{display:none}@media x{i{display:block}b{display:none}}</style>"
FRAME_ENDS = "".join(f"&{'amp;' * depth}gt;" for depth in reversed(range(50)))


def numbered(line: Callable[[int], str], count: int = 300_000) -> Callable[[], bytes]:
    return lambda: "".join(map(line, range(count))).encode()


# An opening, and what repeats after it.
KINDS: dict[str, tuple[bytes, bytes | Callable[[], bytes]]] = {
    "style rules": (html("<p class=a>x" * 9000 + "<style>"), b"p.a{color:red;display:block}"),
    "selectors": (html("<b></b>" + "<i>" * 500 + "<u>x</u>" * 9000 + "<style>"), b"b i i i i i i i u{top:0}"),
    "siblings": (html("<style>b~i~i{top:0}</style><p><b></b></p>"), b"<i></i>"),
    "selector lists": (
        html("<b></b>" + "<i>" * 500 + "<u>x</u>" * 9000 + "<style>"),
        b":is(b :is(i :not(i :is(b i,u),b) i,b) u,b){top:0}",
    ),
    "frames": (html(""), b"<iframe srcdoc='" + b"<a href=//a.example/>a</a>" * 50 + b"'></iframe>"),
    "nested frames": (html("<iframe/srcdoc=" * 51 + "a" * 600_000 + FRAME_ENDS), b">"),
    "escaped selectors": (html("<p class=a><style>"), b".\\61 \\62{top:0}"),
    "attribute selectors": (
        html("<style>[alt*=" + "a" * 200 + "b]{top:0}</style>"),
        b"<i alt=" + b"a" * 4000 + b">",
    ),
    "classes": (html("<style>.b{top:0}</style>"), b"<i class='" + b"a &#97; " * 500 + b"'>"),
    "media queries": (html("<style>"), b"@media x{"),
    "style elements": (html("<i>" * 500), b"<style media=a type=b>i{top:0}</style>"),
    "CSS comments": (html(""), b"<p style='" + b"/**/\\61(" * 100 + b"'>"),
    "CSS variables": (html("<p style='--a:1;--a:2;--a:3'>" + "--a" * 200_000), b"<p style='color:var(--a)'>"),
    "generated text": (html("<p><style>"), b"p:after{content:'" + b"\\61" * 30 + b"'}"),
    "colour functions": (
        html(""),
        numbered(lambda n: f"<p style='color:lch({n} 1 2);background:a(1) b({n})'>"),
    ),
    "legacy colours": (html(""), numbered(lambda n: f"<font color={n:0120}x>")),
    "background pictures": (html(""), numbered(lambda n: f"<p style='background:url(//{n}.example/)'>")),
    "reopened tags": (html("<p>" + f"<b style='{'top:0;' * 999}' class='{'a ' * 999}'>" * 16), b"<p>x"),
    "unmatched end tags": (html("<a><x><table><td>" + "<i>" * 500), b"</a></x></p>"),
    "conditional comments": (html(""), b"<!--[if mso]><p>" + b"uncertain text " * 9 + b"<![endif]-->"),
    "uncertain passages": (html(""), b"<noscript>" + "aб ".encode() * 3000 + b"</noscript>"),
    "styled parts": (MULTIPART, html("<style>i i i b{top:0}</style>" + "<i>" * 60 + "<b>x") + b"\n--b\n"),
    "overrides": (part(""), "\u202ea\u202db".encode()),
    "spaced letters": (part(""), b"a.b.c.d "),
    "two layouts": (MULTIPART, html(TWO_LAYOUTS + f"<b>{'a ' * 9000}</b><i>{'b ' * 9000}") + b"\n--b\n"),
}

"""The HTML elements that mail uses, and what each does to the text around it."""

BLOCK = 1
VOID = 2
UNSHOWN = 4
# Closed by the next of its kind, as in <td>a<td>b.
SELF_ENDING = 8
# An end tag inside does not reach what was opened outside.
SCOPE = 16

GROUPS = (
    (BLOCK, b"address article aside blockquote body br button caption center dd details div dl dt fieldset"),
    (BLOCK, b"figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr html input legend li main nav ol"),
    (BLOCK, b"option p pre section select summary table tbody td textarea tfoot th thead tr ul"),
    (VOID, b"area base br col embed hr img input link meta param source track wbr"),
    (UNSHOWN, b"script style title"),
    (SELF_ENDING, b"a dd dt li option p td th tr"),
    (SCOPE, b"dl ol table ul"),
    (
        0,
        b"b big code em font head i iframe map marquee noscript o:p object s small span strong sub sup svg u",
    ),
)
ELEMENTS = {
    name: sum(kind for kind, members in GROUPS if name in members.split())
    for _, names in GROUPS
    for name in names.split()
}

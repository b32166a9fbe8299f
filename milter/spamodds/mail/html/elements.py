"""The HTML elements that mail uses, how each is parsed, and who sees its text."""

BLOCK = 1 << 0
VOID = 1 << 1
# Holds text up to its end tag, even text that looks like tags.
RAW = 1 << 2
# Closed by the next of its kind, as in <li>a<li>b.
SELF_ENDING = 1 << 3
# An end tag inside does not reach what was opened outside.
SCOPE = 1 << 4
LIST = 1 << 5
# Opened again if the end of another element closes it.
FORMATTING = 1 << 6
HEADING = 1 << 7
TABLE = 1 << 8
ROW_GROUP = 1 << 9
ROW = 1 << 10
CELL = 1 << 11
UNDISPLAYED = 1 << 12
# Its text is code or data, and gives no words unless a style displays it.
SILENT = 1 << 13
# Clients differ on whether they show its text.
DISPUTED = 1 << 14
# A form control, which inherits neither colours nor font.
CONTROL = 1 << 15
# Inside it, a tag can close itself with a slash.
FOREIGN = 1 << 16

GROUPS = (
    (BLOCK, b"address article aside blockquote body br button caption center dd details dialog div dl dt"),
    (BLOCK, b"fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr html input legend li main"),
    (BLOCK, b"menu nav ol option p plaintext pre section select summary table tbody td textarea tfoot th"),
    (BLOCK, b"thead tr ul xmp"),
    (VOID, b"area base br col colgroup embed head hr image img input link meta param source track wbr"),
    (RAW, b"iframe noembed noframes plaintext script style textarea title xmp"),
    (SELF_ENDING, b"a button dd dt li option"),
    (SCOPE, b"applet caption marquee object table td template th"),
    (LIST, b"dl menu ol ul"),
    (FORMATTING, b"a b big code em font i nobr s small strike strong tt u"),
    (HEADING, b"h1 h2 h3 h4 h5 h6"),
    (TABLE, b"table"),
    (ROW_GROUP, b"tbody tfoot thead"),
    (ROW, b"tr"),
    (CELL, b"caption td th"),
    (UNDISPLAYED, b"datalist iframe noembed noframes rp script style template title"),
    (SILENT, b"script style title xml"),
    (
        DISPUTED,
        b"applet audio canvas datalist iframe math meter noembed noframes noscript progress rp script",
    ),
    (DISPUTED, b"select style svg template textarea title video xml"),
    (CONTROL, b"button input select textarea"),
    (FOREIGN, b"math svg"),
    (0, b"bdo map o:p span sub sup"),
)
# A tag is known by its place here. All unknown ones share the first.
ELEMENTS = {b"other": 0} | {
    name: sum({kind for kind, members in GROUPS if name in members.split()})
    for _, names in GROUPS
    for name in names.split()
}
# In the order of their numbers in structs.pxd.
ATTRIBUTES = (
    *(b"action", b"alt", b"background", b"bgcolor", b"class", b"color", b"dir", b"hidden", b"href", b"id"),
    *(b"link", b"media", b"open", b"placeholder", b"popover", b"size", b"src", b"srcdoc", b"style", b"text"),
    *(b"type", b"value", b"xlink:href"),
)


def number(name: bytes) -> int:
    return list(ELEMENTS).index(name)

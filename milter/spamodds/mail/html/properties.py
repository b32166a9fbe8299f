# cython: infer_types=True
"""The CSS properties that bear on whether text can be seen, and the words and units in their values."""

from cython.cimports.spamodds.mail.html import structs as c

# The reader, the fact that it sets, and the properties.
PROPERTIES = (
    (c.DISPLAY, 0, b"display"),
    (c.VISIBILITY, 0, b"visibility"),
    (c.OVERFLOW, c.CLIPS, b"overflow"),
    (c.OVERFLOW, 0, b"overflow-x overflow-y overflow-block overflow-inline contain"),
    (c.POSITION, 0, b"position"),
    (c.DIRECTION, 0, b"direction"),
    (c.BIDI, 0, b"unicode-bidi"),
    (c.WRAPPING, 0, b"white-space text-wrap"),
    (
        c.EFFECT,
        c.DOUBTFUL,
        b"clip clip-path -webkit-clip-path mask mask-image -webkit-mask -webkit-mask-image",
    ),
    (c.EFFECT, c.DOUBTFUL, b"transform -webkit-transform scale rotate translate offset-path zoom all"),
    (c.EFFECT, c.DOUBTFUL, b"content-visibility mix-blend-mode font-size-adjust -webkit-text-security"),
    (c.EFFECT, c.DOUBTFUL, b"-webkit-line-clamp line-clamp"),
    (c.EFFECT, c.NOT_IN_OUTLOOK, b"mso-hide"),
    (c.EFFECT, c.ANIMATED, b"animation animation-name -webkit-animation -webkit-animation-name"),
    (c.EFFECT, c.BACKDROP, b"text-shadow -webkit-text-stroke -webkit-text-stroke-width"),
    (c.FILTER, 0, b"filter -webkit-filter"),
    (c.HEIGHT, c.NO_HEIGHT, b"height block-size"),
    (c.HEIGHT, c.NO_MAX_HEIGHT, b"max-height max-block-size"),
    (c.WIDTH, c.NO_WIDTH, b"width inline-size"),
    (c.WIDTH, c.NO_MAX_WIDTH, b"max-width max-inline-size"),
    (c.OFFSET, c.FAR_LEFT, b"left"),
    (c.OFFSET, c.FAR_UP, b"top"),
    (c.MARGIN, 0, b"right bottom inset inset-inline inset-inline-start inset-block inset-block-start"),
    (c.MARGIN, 0, b"margin margin-left margin-right margin-top margin-inline margin-inline-start"),
    (c.MARGIN, 0, b"margin-block margin-block-start text-indent"),
    (c.PADDING, 0, b"padding padding-top padding-bottom padding-left padding-right"),
    (c.PADDING, c.PADDED, b"min-height min-width"),
    (c.SPACING, 0, b"letter-spacing z-index"),
    (c.LINE_HEIGHT, 0, b"line-height"),
    (c.OPACITY, 0, b"opacity"),
    (c.FONT, 0, b"font"),
    (c.FONT_SIZE, 0, b"font-size"),
    (c.COLOUR, 0, b"color"),
    (c.FILL, 0, b"-webkit-text-fill-color"),
    (c.BACKGROUND_SHORTHAND, 0, b"background"),
    (c.BACKGROUND_COLOUR, 0, b"background-color"),
    (c.BACKGROUND_IMAGE, 0, b"background-image"),
)

BLOCK_DISPLAYS = (
    *(b"block", b"flex", b"grid", b"list-item", b"flow-root", b"table", b"table-cell", b"table-row"),
    *(b"table-caption", b"table-row-group", b"table-header-group", b"table-footer-group"),
)
INLINE_BOX_DISPLAYS = (b"inline-block", b"inline-flex", b"inline-grid", b"inline-table")
# With these values, a property of the kind EFFECT does nothing.
NO_EFFECT = (b"none", b"normal", b"auto", b"visible", b"initial", b"unset", b"inherit", b"1", b"100%")

# In pixels. A hundredth of the window is taken as 8, between a phone and a desktop.
ABSOLUTE_UNITS = {
    b"px": 1.0,
    b"pt": 96 / 72,
    b"pc": 16.0,
    b"in": 96.0,
    b"cm": 96 / 2.54,
    b"mm": 96 / 25.4,
    b"q": 96 / 101.6,
    **{
        prefix + axis: 8.0
        for prefix in (b"v", b"sv", b"lv", b"dv", b"cq")
        for axis in (b"w", b"h", b"i", b"b", b"min", b"max")
    },
}
# In multiples of the font size. With an `r` in front, of the root element's.
FONT_UNITS = {b"em": 1.0, b"ex": 0.5, b"ch": 0.5, b"cap": 0.7, b"ic": 1.0, b"lh": 1.2}
ABSOLUTE_SIZES = {
    b"xx-small": 9.0,
    b"x-small": 10.0,
    b"small": 13.0,
    b"medium": 16.0,
    b"large": 18.0,
    b"x-large": 24.0,
    b"xx-large": 32.0,
    b"xxx-large": 48.0,
    b"initial": 16.0,
}
RELATIVE_SIZES = {b"smaller": 1 / 1.2, b"larger": 1.2, b"inherit": 1.0, b"unset": 1.0}

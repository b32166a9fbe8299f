# What the kernels of this package share.

# The attributes that matter, in the order of elements.ATTRIBUTES.
cdef enum:
    ACTION, ALT, BACKGROUND, BGCOLOR, CLASS, COLOR, DIR, HIDDEN, HREF, ID, LINK, MEDIA
    OPEN, PLACEHOLDER, POPOVER, SIZE, SRC, SRCDOC, STYLE, TEXT, TYPE, VALUE, XLINK_HREF
    ATTRIBUTE_COUNT

# A node's flags.
cdef enum:
    IS_TEXT = 1
    # The parser supplied the element, which has no tag of its own.
    IS_IMPLIED = 2
    # Text in which & is no entity.
    IS_RAW = 4
    # Text past the cap on tags, which still holds them.
    HAS_TAGS = 8

# Nodes are numbered in document order, and -1 is no node.
cdef struct Node:
    int tag
    int flags
    # If only some clients have this node, the number of its conditional comment. Otherwise 0.
    int condition
    int parent
    # Siblings and children here are elements only.
    int previous
    int last_child
    int start
    int end
    int first_attribute
    # A bit for each attribute that matters, and a Bloom filter of all the attributes' names.
    unsigned int has
    unsigned long long attribute_names
    unsigned long long name

cdef struct Attribute:
    int which
    int start
    int end
    int next

# The facts about an element that decide whether its text can be seen.
cdef enum:
    NO_DISPLAY = 1 << 0
    BREAKS_LINE = 1 << 1
    # Not inline, so that a width or a height applies.
    BOXED = 1 << 2
    POSITIONED = 1 << 3
    CLIPS = 1 << 4
    NO_HEIGHT = 1 << 5
    NO_MAX_HEIGHT = 1 << 6
    NO_WIDTH = 1 << 7
    NO_MAX_WIDTH = 1 << 8
    # Its text may not fit, whatever its width and height.
    CRAMPED = 1 << 9
    PADDED = 1 << 10
    FAR_LEFT = 1 << 11
    FAR_UP = 1 << 12
    # Something that only a layout engine could judge, such as a transform or a mask.
    DOUBTFUL = 1 << 13
    ANIMATED = 1 << 14
    HAS_PICTURE = 1 << 15
    NOT_IN_OUTLOOK = 1 << 16
    # Children inherit these.
    INVISIBLE = 1 << 17
    RIGHT_TO_LEFT = 1 << 18
    OVERRIDES_DIRECTION = 1 << 19
    # A picture or a shadow is behind the text.
    BACKDROP = 1 << 20
    # No child can undo the first. A positioned child can undo the second.
    REMOVED = 1 << 21
    DISPLACED = 1 << 22

# A colour is 0xAARRGGBB, or one of these.
cdef enum:
    # A colour that stands out from any other.
    CONTRASTING = -1
    CURRENT_COLOUR = -2
    INHERITED_COLOUR = -3
    INITIAL_COLOUR = -4
    NOT_A_COLOUR = -5
    UNKNOWN_COLOUR = -6

# How a property's value is read: as a keyword up to FILTER, and as a length up to OPACITY.
cdef enum:
    DISPLAY, VISIBILITY, OVERFLOW, POSITION, DIRECTION, BIDI, WRAPPING, EFFECT, FILTER
    HEIGHT, WIDTH, OFFSET, MARGIN, PADDING, SPACING, LINE_HEIGHT, OPACITY
    FONT, FONT_SIZE, COLOUR, FILL, BACKGROUND_SHORTHAND, BACKGROUND_COLOUR, BACKGROUND_IMAGE

# What a declaration sets.
cdef enum:
    SETS_FACTS, SETS_PIXELS, SETS_EMS, SETS_ROOT_EMS, SETS_OPACITY, SETS_COLOUR, SETS_BACKGROUND, SETS_PICTURE

# When a rule or a declaration applies.
cdef enum:
    ALWAYS, SOMETIMES, IN_DARK_MODE, NEVER

cdef struct Declaration:
    int sets
    int when
    bint important
    # The facts that it replaces, and their new values.
    unsigned int facts
    unsigned int may
    unsigned int must
    double number
    long long colour

# The declarations of one rule or one attribute.
cdef struct Block:
    int start
    int end
    int when

# Who sees an element's text.
cdef enum:
    EVERYONE, SOME, NO_ONE

cdef struct Style:
    unsigned int may
    unsigned int must
    # The least and the most.
    float font_size[2]
    float opacity[2]
    # Without the conditional declarations, and with them.
    long long colour[2]
    long long background[2]
    int picture
    int seen_by
    # The nearest elements around the text that break the line, and that are a link.
    int block
    int anchor
    # The nearest element that may change who sees the text.
    int passage

# What one step of a selector asks of an element. From INSIDE on, it moves to another element.
# ANY_OF and NONE_OF follow a list of selectors, each of which ends in an OPTION. The `start` of all three is
# the first test that they cover, and the `end` of an OPTION is when its selector applies.
cdef enum:
    HAS_TAG, HAS_LABEL, HAS_ATTRIBUTE, IS_FIRST, IS_ROOT, IS_LINK, OPTION, ANY_OF, NONE_OF
    INSIDE, CHILD_OF, NEXT_TO, AFTER

cdef struct Test:
    int kind
    int attribute
    int start
    int end
    unsigned long long name
    unsigned long long spelling

cdef struct Rule:
    int first_test
    int last_test
    int specificity
    int when
    # A hash of its media query, if that is its only condition.
    unsigned long long query
    # The text of its declarations, and where they are once they have been read.
    int start
    int end
    Block block
    # The next rule in its bucket, and the last element that it was tried on.
    int next
    int tried

# A class or an id, hashed in lower case and as it is written.
cdef struct Label:
    unsigned long long name
    unsigned long long spelling

cdef inline unsigned long long hashed(unsigned long long state, unsigned char byte) noexcept:
    return (state ^ byte) * 0x100000001B3ULL

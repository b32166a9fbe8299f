"""The parameters that are fitted to mail. `python -m bench.tune CORPORA` writes this file."""

from spamodds.field import Field

# Each field's weights for its spam mass, ham mass and unknown tokens, before a site's own calibration.
# They are fitted to hold on later mail and in other mailboxes, which a site's own mail cannot show.
STARTING_WEIGHTS = {
    Field.WORD: (1.7, -1.8, 1.2),
    Field.PAIR: (1.4, -0.9, -1.4),
    Field.GRAM: (1.1, -0.8, 0.6),
    Field.OPENING: (1.2, -1.6, 0.2),
    Field.SUBJECT: (1.0, -0.9, -0.5),
    Field.SHAPE: (0.8, -0.4, -0.5),
    Field.HEADER: (0.9, -0.7, 0.0),
    Field.RECEIVED: (1.3, -0.8, 0.0),
    Field.LINK: (0.4, -0.3, 0.0),
    Field.STRUCTURE: (0.4, -0.3, 0.0),
    Field.HIDDEN: (0.2, -0.3, 0.0),
    Field.ALTERNATIVE: (0.1, -0.2, 0.0),
    Field.COPY: (0.0, 0.0, 0.0),
}

# The regression that recognises spam with innocent text added: a weight for each of `padding.MEASURES`.
PADDING_WEIGHTS = (
    2.1,  # spam mass of the spammiest stretch of words
    -2.35,  # ham mass of that stretch
    1.3,  # unknown words in that stretch
    1.0,  # spam mass of the spammiest stretch of pairs
    2.5,  # ham mass of the pairs outside that stretch
    1.7,  # the subject's share of the score
    1.85,  # the headers' share of the score
    0.28,  # the whole score
)
# Low enough that ham without padding is rarely lifted to the tag threshold.
PADDING_BIAS = -18.25

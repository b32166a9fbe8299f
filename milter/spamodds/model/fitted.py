"""The parameters that are fitted to mail. `python -m bench.tune CORPORA` writes this file."""

from spamodds.field import Field

# Each field's weights for its spam mass, ham mass and unknown tokens, before a site's own calibration.
# They are fitted to hold on later mail and in other mailboxes, which a site's own mail cannot show.
STARTING_WEIGHTS = {
    Field.WORD: (1.84, -2.12, 1.14),
    Field.PAIR: (1.39, -1.13, -1.29),
    Field.GRAM: (0.76, -0.68, 0.6),
    Field.OPENING: (1.14, -0.63, -0.28),
    Field.SUBJECT: (1.12, -0.64, -0.17),
    Field.SHAPE: (1.72, -1.26, 0.5),
    Field.HEADER: (1.02, -0.69, -0.02),
    Field.RECEIVED: (0.98, -0.9, -0.01),
    Field.LINK: (0.64, -0.62, -0.29),
    Field.STRUCTURE: (0.42, -0.39, 0.0),
    Field.HIDDEN: (0.2, -0.2, 0.0),
    Field.ALTERNATIVE: (0.2, -0.2, 0.0),
    Field.COPY: (0.0, 0.0, 0.0),
}

# The regression that recognises spam with innocent text added: a weight for each of `padding.MEASURES`.
PADDING_WEIGHTS = (
    1.9,  # spam mass of the spammiest stretch of words
    -2.53,  # ham mass of that stretch
    1.6,  # unknown words in that stretch
    0.74,  # spam mass of the spammiest stretch of pairs
    1.99,  # ham mass of the pairs outside that stretch
    1.5,  # the subject's share of the score
    2.63,  # the headers' share of the score
    0.32,  # the whole score
)
# Low enough that ham without padding is rarely lifted even to a score of 0.
PADDING_BIAS = -15.03

# A high score is fully trusted once this share of the message's words is typical of spam.
TYPICAL_SHARE = 0.32

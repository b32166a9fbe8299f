"""The parameters that are fitted to mail. `python -m bench.tune CORPORA` writes this file."""

from spamodds.field import Field

# Each field's weights for its spam mass, ham mass and unknown tokens, before a site's own calibration.
# They are fitted to hold on later mail and in other mailboxes, which a site's own mail cannot show.
STARTING_WEIGHTS = {
    Field.WORD: (1.9, -2.08, 1.16),
    Field.PAIR: (1.31, -1.44, -1.1),
    Field.GRAM: (0.99, -0.88, 0.78),
    Field.OPENING: (1.12, -0.93, -0.02),
    Field.SUBJECT: (1.12, -0.96, -0.54),
    Field.SHAPE: (1.51, -1.04, -0.08),
    Field.HEADER: (1.05, -0.63, -0.34),
    Field.RECEIVED: (1.06, -1.08, -0.15),
    Field.LINK: (0.38, -0.78, -0.39),
    Field.STRUCTURE: (0.36, -0.4, 0.01),
    Field.HIDDEN: (0.2, -0.2, 0.0),
    Field.ALTERNATIVE: (0.2, -0.2, 0.0),
    Field.COPY: (0.0, 0.0, 0.0),
}

# The regression that recognises spam with innocent text added: a weight for each of `padding.MEASURES`.
PADDING_WEIGHTS = (
    1.81,  # spam mass of the spammiest stretch of words
    -2.47,  # ham mass of that stretch
    1.61,  # unknown words in that stretch
    0.75,  # spam mass of the spammiest stretch of pairs
    2.16,  # ham mass of the pairs outside that stretch
    1.42,  # the subject's share of the score
    1.87,  # the headers' share of the score
    0.33,  # the whole score
)
# Low enough that ham without padding is rarely lifted even to a score of 0.
PADDING_BIAS = -15.09

# A high score is fully trusted once this share of the message's words is typical of spam.
TYPICAL_SHARE = 0.24

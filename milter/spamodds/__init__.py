"""A statistical spam filter for Postfix and Sendmail."""

__version__ = "0.2.0"

"""A statistical spam filter for Postfix and Sendmail.

docs/architecture.md shows how the packages work together. The modules beside them hold the types and small
tools that several packages share.
"""

__version__ = "0.2.0"

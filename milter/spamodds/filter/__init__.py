"""The one door to scoring and learning."""

from spamodds.filter.door import Filter, Score

__all__ = ["Filter", "Score"]

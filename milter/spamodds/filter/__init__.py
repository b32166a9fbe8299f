"""Scoring (`scorer`) and learning (`trainer`)."""

"""Counts, estimators and calibration."""

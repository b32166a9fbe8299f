"""The sample configuration and the systemd units, as package data."""

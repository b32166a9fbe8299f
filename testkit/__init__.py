"""Private servers and sample mail, for tests/, bench/ and scripts/."""

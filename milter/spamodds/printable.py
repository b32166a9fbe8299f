"""Keep text from mail from acting on the terminal or log that shows it."""


def printable(text: str) -> str:
    """The text on one line, with control, format and surrogate characters spelt as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)

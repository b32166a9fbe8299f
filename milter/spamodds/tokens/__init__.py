"""From a message to its tokens, field by field."""

"""From bytes to a message: MIME, HTML, identity and mailbox readers."""

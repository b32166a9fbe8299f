"""One person's whole mailbox, in Maildir++ or over IMAP, labelled by what they did with their mail."""

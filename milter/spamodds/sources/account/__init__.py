"""One person's whole mailbox, labelled by what they did with their mail.

A MailStore (`maildir`, `imap`) lists folders and messages. `plan` picks those to learn, by each
folder's role (`roles`) and each message's flags. `progress` reads those that no earlier run learned.
"""

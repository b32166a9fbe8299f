"""Find every mailbox of a server: in folder trees (`layouts`), or by asking Dovecot (`doveadm`).

Both are a MailServer (`mailbox`), which gives each user's store and tells whether a user has gone.
"""

"""The milter: libmilter, the session with the mail server, and the worker that serves it."""

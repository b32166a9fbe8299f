"""The spamd protocol, for spamc, Exim and other SpamAssassin clients.

The `server` gives each connection a thread, and `wire` reads its one request. `training` answers TELL.
`scoring` answers the other verbs, for which `raw_message` feeds the message to the pipeline.
"""

"""The spamd protocol, for spamc, Exim and other SpamAssassin clients."""

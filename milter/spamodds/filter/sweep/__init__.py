"""Learn from what users did with their mail, in every mailbox of a server.

run         the whole sweep, in order
sample      lists a mailbox, and picks the newest messages that no earlier sweep has seen
reader      reads and scores them
rules       which of them to learn, and at what strength
screening   before the first training, finds the Junk folders that are full of good mail
disputed    finds the readers of a newsletter that another user has junked
sent        learns from Sent folders to whom users write
progress    what earlier sweeps on this host saw, and which users have gone since
expiry      withdraws swept mail that is too old or too much, or whose user has gone
"""

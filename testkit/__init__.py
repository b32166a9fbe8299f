"""Private servers and sample mail, for tests/, bench/ and scripts/, which never import each other.

`host` makes a throwaway machine from namespaces. `postfix`, `sendmail`, `exim` and `dovecot` each start a
real server on it, from the shipped configuration, and `front` is a small SMTP server that needs no root.
`sites` puts a trained `spamodds` behind one of them. `sample` and `corpus` supply mail, which `smtp`,
`spamc`, `replay` and `load` send. Every server listens on loopback, looks up no names and relays nowhere.
"""

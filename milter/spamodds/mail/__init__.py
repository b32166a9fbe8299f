"""From bytes to a message, and from a message to what its reader sees.

`mime.parse` and `mime.Reader` turn a stream of bytes into a `Message`. They never fail, and they stop at the
caps in `limits`. `text.display` chooses the parts that a mail client shows and renders their HTML.
`identity` tells whether two copies are one message, and `extract` is the form that the ledger stores.

Modules that start with `# cython:` are compiled. There `ord("<")` is a C constant and costs nothing.
"""

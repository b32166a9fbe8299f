"""Read the documents that mail carries. Nothing in them is run, drawn or fetched.

`kinds` tells what a file is. The parser collects a message's documents in a `buffer`, and at its end the
`reader` reads them under one budget. Pages, SVG and invitations become HTML (`pages`). The binary formats are
read by libraries (`formats`), which run in another process (`sandbox`) that `converter` starts and talks to.
"""

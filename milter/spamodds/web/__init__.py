"""The web console. Like `cli`, it only parses, calls operations and shows their results.

`server` runs `app` under waitress. `access` guards every request, and `pages` has a module for each page.
"""

"""The web console. Like `cli`, it only parses, calls operations and shows their results.

`server` runs `app` under waitress. `access` guards every request: it checks the `password`, limits the
`attempts`, and keeps the `sessions`. `pages/` has a module for each page. A page reads its form through
`fields`, gets the settings from `context`, and renders a template with `charts`, `message_view` and
`wording`. `health` and `slow_search` do in the background what a page must not wait for.
"""

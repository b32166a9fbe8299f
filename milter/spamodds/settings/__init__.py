"""Every setting, declared once.

`schema.Settings` is a tree of frozen sections. A field's annotation holds its type, limits and description,
and `shape` reads them back. From these, `document` checks a YAML file and explains each mistake, and
`reference` writes the sample file and the manual page. `load` finds the file and returns the settings.
"""

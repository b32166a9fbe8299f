"""Read HTML as mail clients display it, in bounded time.

`tree` parses a document into an array of nodes. `sheet` finds the style rules that match an element, and
`declarations` reduces CSS to the few facts that decide whether text can be seen. `visibility` runs the
cascade, and `extraction` classes each piece of text as shown, uncertain or hidden.
`renderer.render` is the interface, and reconciles a desktop layout with one for phones.

There is no layout, and no one client is imitated. Each fact is tracked twice: whether it *may* hold in some
client, and whether it *must* hold in all. A *conditional* declaration, such as one under `@media`, can add to
the first and take from the second, but never the reverse. Text is shown if nothing may hide it, hidden if
something must, and otherwise uncertain.

Libraries that build a tree take quadratic time on unclosed tags, and walking one costs more than scoring.
So these modules share the C structures in `structs.pxd`, and make no Python object for a tag or a rule.
"""

"""Measure the filter on labelled mail, in memory, without changing the ledger or the model.

An `experiment` tokenizes each message once (`cases`, `tokenizers`). Its `design` divides the messages
(`splits`), and `trials` trains one of the `estimators` on one part and scores the other. `report` collects
the `figures`, the `thresholds` for a budget and the advice on `refusal`. `verdict` says what they mean,
`wording` prints it all as text, and `page` and `plots` as HTML.

Most of a ledger is no fair sample. `ledger_mail` finds the part that is, and `deliveries` measures the filter
on the mail that it really sorted. `learner` counts as the product does, and `scratch` bounds the memory.
"""

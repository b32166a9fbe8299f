"""Measure the filter on labelled mail, in memory, without changing the ledger or the model.

An `experiment` tokenizes each message once (`cases`, `tokenizers`). Its `design` divides the messages
(`splits`), and `trials` trains one of the `estimators` on one part and scores the other. `report` collects
the `figures` and the recommended `thresholds`. `wording` prints it as text, and `page` and `plots` as HTML.
"""

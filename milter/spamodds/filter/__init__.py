"""Scoring and training: the operations that the commands, the console and the daemon call.

The ledger records what was learned, and the model is counted from it. `scorer.Scorer` reads only the
published model files, through `model_cache`, so mail never waits for a database. It adds what `views`,
`taste_lookup` and `correspondents/` find, and `explanation` says why.

`trainer.Trainer` owns the ledger. It learns in bulk (`learning`), takes users' reports and gives the
`status`. `sweep/`, `review`, `release`, `history`, `forgetting` and `maintenance` take a trainer and do the
rest. `contradictions` notices swapped labels.

After a change, `model_updater` locks the model, has a `model_builder` apply the ledger's new changes, and
publishes the result. `schedule` decides when it also merges and refits. See docs/architecture.md.
"""

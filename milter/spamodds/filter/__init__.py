"""Scoring and training: the operations that the commands and the daemon call.

The ledger records what was learned, and the model is counted from it. `scorer.Scorer` reads only the
published model files, through `model_cache`, so mail never waits for a database.

`trainer.Trainer` owns the ledger. It learns in bulk (`learning`), takes users' reports and gives the
`status`. The functions in `history`, `forgetting` and `maintenance` take a trainer and do the rest.

After a change, `model_updater` locks the model, has a `model_builder` apply the ledger's new changes, and
publishes the result. `schedule` decides when it also merges and refits. See docs/architecture.md.
"""

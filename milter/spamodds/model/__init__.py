"""From a message's token keys to its log-odds of being spam.

`counts` holds how many spam and ham had each token. `learned` sums any number of such layers, and `files`
stores them so that all processes share one copy. `estimator` is the interface that scoring uses.

The default formula is `calibrated`. It sums the token weights into a few measures for each field
(`evidence`), weighs those by a regression on the site's own mail (`calibration`, `regression`), and then
corrects the result for `padding`, for lack of `support` and for `copies`. `fitted` holds the parameters that
bench/tune.py writes. `textbook` is plain Bernoulli naive Bayes. docs/model.md gives the formulas.
"""

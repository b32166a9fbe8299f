"""From a message to its tokens, field by field.

`tokenizer.Tokenizer` is the interface. It takes the text that a reader sees, moves addresses and encoded
blobs out of it (`prose`), brings it to one spelling (`fold`) and cuts it into words, pairs and byte grams.
`headers`, `links` and `structure` add the other fields. A `Bag` collects each distinct token as a 64-bit key,
without making a Python object for it.

The same message must always give the same tokens, because forgetting subtracts what learning added.
So any change to them needs a new `tokenizer.REVISION`.
"""

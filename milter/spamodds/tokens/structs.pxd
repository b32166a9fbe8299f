# The C types of bag.py.

ctypedef struct Word:
    # Its hash, before the field is mixed in.
    unsigned long long state
    int end, size

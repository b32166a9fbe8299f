# Lets the other kernels call bag.py as C.

cimport cython
from spamodds.tokens.structs cimport Word

@cython.final
cdef class Bag:
    cdef readonly list texts
    cdef bint _readable
    cdef unsigned long long *_keys
    cdef Py_ssize_t _count
    # The same keys as a hash table, in which 0 marks a free slot.
    cdef unsigned long long *_slots
    cdef int _slot_bits
    # The words of the text that was split last, and that text if they have no prefix.
    cdef Word *_words
    cdef Py_ssize_t _word_count
    cdef bytes _split_text

    cdef int _make_slots(self, int bits) except -1
    cdef inline int _reserve(self, Py_ssize_t more) except -1
    cdef inline bint _add(self, unsigned long long key) noexcept
    cdef int _split(self, bytes prefix, bytes text) except -1
    cpdef fingerprint(self, int kind, unsigned long long state)
    cpdef token(self, int field, bytes text)
    cpdef bint words(self, int field, bytes prefix, bytes text, Py_ssize_t most) except -1

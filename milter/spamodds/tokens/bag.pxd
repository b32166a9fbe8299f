# Lets the other kernels call bag.py as C.

cimport cython

@cython.final
cdef class Bag:
    cdef readonly list texts
    cdef bint _readable
    cdef unsigned long long *_keys
    cdef unsigned short *_slots
    cdef Py_ssize_t _count

    cdef inline bint _add(self, unsigned long long key) noexcept
    cpdef fingerprint(self, int kind, unsigned long long state)
    cpdef token(self, int field, bytes text)
    cpdef bint words(self, int field, bytes prefix, bytes text, Py_ssize_t most) except -1

# Lets the other kernels call tree.py as C.

cimport cython
from spamodds.mail.html.structs cimport Attribute, Node

cdef unsigned long long name_hash(bytes text, Py_ssize_t start, Py_ssize_t end) except? 0
cdef int kind_of(int tag) noexcept

@cython.final
cdef class Tree:
    cdef bytes source
    cdef Node *nodes
    cdef Attribute *attributes
    cdef int count
    cdef int capacity
    cdef int attribute_count
    cdef Py_ssize_t room
    cdef bint may_be_outlook
    cdef bint has_unread_styles

    cdef Attribute *attribute(self, int node, int which) noexcept
    cdef bytes value(self, int node, int which)

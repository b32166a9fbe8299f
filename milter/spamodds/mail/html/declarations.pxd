# Lets the other kernels call declarations.py as C.

cimport cython
from spamodds.mail.html.structs cimport Block, Declaration

cdef Py_ssize_t skip_to(bytes text, Py_ssize_t at, Py_ssize_t end, int wanted) except -1

@cython.final
cdef class Declarations:
    cdef Declaration *items
    cdef int count
    cdef Py_ssize_t steps
    cdef list pictures
    cdef bytes _document
    cdef dict _variables

    cdef Block read(self, bytes text, Py_ssize_t start, Py_ssize_t end, bint in_attribute) except *
    cdef int read_colour(self, int sets, bytes text, Py_ssize_t start, Py_ssize_t end) except -1
    cdef int add_picture(self, bytes address) except -1
    cdef Declaration *add(self, int sets) noexcept
    cdef void add_facts(self, unsigned int facts, unsigned int may, unsigned int must) noexcept

    cdef bytes _text
    cdef Py_ssize_t _start
    cdef Py_ssize_t _end
    cdef int _when
    cdef bint _important
    cdef bint _is_formula
    cdef double _number
    cdef int _unit

    cdef int _declare(self, int which) except -1
    cdef int _expand_variables(self, int which) except -1
    cdef int _keyword(self, int reader, unsigned int fact) except -1
    cdef int _length(self, int reader, unsigned int fact) except -1
    cdef int _font_size(self, bint shorthand) except -1
    cdef int _background(self, bint shorthand) except -1
    cdef int _add_colour(self, int sets, long long colour) except -1
    cdef void _add_unknown(self, unsigned int facts) noexcept
    cdef long long _colour(self, Py_ssize_t start, Py_ssize_t end) except *
    cdef long long _rgb(self, Py_ssize_t at, Py_ssize_t end) except *
    cdef Py_ssize_t _read_number(self, Py_ssize_t at, Py_ssize_t end) except -1
    cdef Py_ssize_t _word_end(self, Py_ssize_t at) except -1
    cdef Py_ssize_t _find(self, bytes word) except -2
    cdef bint _stands_at(self, Py_ssize_t at, bytes word) except -1
    cdef bint _is(self, bytes word) except -1

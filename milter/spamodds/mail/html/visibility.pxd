# Lets the other kernels call visibility.py as C.

cimport cython
from spamodds.mail.html.declarations cimport Declarations
from spamodds.mail.html.sheet cimport StyleSheet
from spamodds.mail.html.structs cimport Block, Style
from spamodds.mail.html.tree cimport Tree

@cython.final
cdef class Visibility:
    cdef Style *styles
    cdef Declarations declarations
    cdef StyleSheet sheet

    cdef Style *compute(self, int node) except NULL

    cdef Tree _tree
    cdef Style _page

    cdef int _read_style_sheets(self) except -1
    cdef int _set_defaults(self, int node, Style *style) except -1
    cdef bint _has_size(self, int node) except -1
    cdef Block _read_attributes(self, int node) except *
    cdef int _read_colour(self, int node, int which, int sets) except -1
    cdef void _apply(self, Block block, bint important, Style *style, Style *parent) noexcept

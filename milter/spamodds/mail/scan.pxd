# Lets the other kernels call scan.py as C.

cdef Py_ssize_t find(bytes data, int byte, Py_ssize_t start, Py_ssize_t end) noexcept
cpdef Py_ssize_t search(bytes data, bytes word, Py_ssize_t start=*) noexcept

cdef class Names:
    cdef readonly tuple names
    cdef unsigned char _slots[1024]
    # Those of `names`, to be read without touching an object.
    cdef unsigned char *_texts[256]
    cdef int _sizes[256]
    cdef int index(self, bytes data, Py_ssize_t start, Py_ssize_t end) except -2

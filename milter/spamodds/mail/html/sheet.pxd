# Lets the other kernels call sheet.py as C.

cimport cython
from spamodds.mail.html.declarations cimport Declarations
from spamodds.mail.html.structs cimport Block, Label, Rule, Test
from spamodds.mail.html.tree cimport Tree

@cython.final
cdef class StyleSheet:
    cdef Block matches[128]
    cdef list generated
    cdef list switches

    cdef int add(self, Py_ssize_t at, Py_ssize_t end, int when) except -1
    cdef int condition(self, Py_ssize_t start, Py_ssize_t end) except -1
    cdef int match(self, int node) except -1

    cdef Tree _tree
    cdef bytes _source
    cdef Declarations _declarations
    cdef Rule *_rules
    cdef Test *_tests
    cdef Label *_labels
    cdef int *_label_starts
    cdef int _rule_count
    cdef int _test_count
    cdef int _buckets[256]
    cdef unsigned long long _in_document[256]
    cdef long long _ranks[128]
    cdef int _match_count
    cdef unsigned long long _assumed
    cdef bint _holds
    cdef unsigned long long _query
    cdef int _when
    cdef int _specificity
    cdef int _list_depth
    cdef bint _is_invalid

    cdef int _index_document(self) except -1
    cdef int _add_labels(self, int node, int which, int count) except -1
    cdef int _add_rules(self, Py_ssize_t at, Py_ssize_t brace, Py_ssize_t close, int when) except -1
    cdef bint _read_selector(self, Py_ssize_t at, Py_ssize_t end) except -1
    cdef Py_ssize_t _read_name(self, Py_ssize_t at, Py_ssize_t end, int sigil) except -1
    cdef Py_ssize_t _read_attribute(self, Py_ssize_t at, Py_ssize_t end) except -1
    cdef Py_ssize_t _read_pseudo(self, Py_ssize_t at, Py_ssize_t end) except -1
    cdef int _read_list(self, Py_ssize_t at, Py_ssize_t end, int kind) except -1
    cdef int _bucket_for(self, int first) except -1
    cdef Test *_add_test(self, int kind) noexcept
    cdef int _try_bucket(self, int bucket, int node) except -1
    cdef int _read_block(self, Rule *rule) except -1
    cdef int _matches(self, int first, int at, int node) except -1
    cdef int _passes_list(self, int last, int node) except -1
    cdef int _passes(self, Test *test, int node) except -1

cdef extern from *:
    void prefetch "__builtin_prefetch" (const void *address) noexcept

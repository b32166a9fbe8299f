cdef extern from *:
    """
    /* GCC drops a call to any function that does nothing but prefetch, unless it has an effect. */
    #define fetch_soon(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
    """
    void prefetch "fetch_soon" (const void *address) noexcept

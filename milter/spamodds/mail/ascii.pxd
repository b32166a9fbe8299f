# Classes of ASCII bytes, compiled into each kernel that uses them.

cdef inline unsigned char lower(unsigned char byte) noexcept:
    return byte + (c'a' - c'A') * (c'A' <= byte <= c'Z')

cdef inline unsigned char spaced(unsigned char byte) noexcept:
    return byte if byte > c' ' else c' '

cdef inline bint is_letter(unsigned char byte) noexcept:
    return c'a' <= byte | (c'a' - c'A') <= c'z'

cdef inline bint is_digit(unsigned char byte) noexcept:
    return <unsigned char>(byte - c'0') < 10

# Whether the next 16 bytes have no control but line feeds, and no two spaces in a row, counting the byte
# `before` them. `left` is how many may be read. The compiler turns such a loop into a few vector instructions.
cdef inline bint is_single_spaced(const unsigned char *data, Py_ssize_t left, unsigned char before) noexcept:
    cdef unsigned char found = 0
    cdef Py_ssize_t at
    if left <= 16 or (before <= c' ' and data[0] <= c' '):
        return False
    for at in range(16):
        found |= (data[at] < c' ') & (data[at] != c'\n') | (data[at] <= c' ') & (data[at + 1] <= c' ')
    return not found

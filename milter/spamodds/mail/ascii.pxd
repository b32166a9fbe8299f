# Classes of ASCII bytes, compiled into each kernel that uses them.

cdef inline unsigned char lower(unsigned char byte) noexcept:
    return byte + (c'a' - c'A') * (c'A' <= byte <= c'Z')

cdef inline bint is_letter(unsigned char byte) noexcept:
    return c'a' <= byte | (c'a' - c'A') <= c'z'

cdef inline bint is_digit(unsigned char byte) noexcept:
    return <unsigned char>(byte - c'0') < 10

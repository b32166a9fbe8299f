# Cython's own stub leaves its C types opaque. Here they are the Python types that they behave like.
import builtins
from collections.abc import Callable
from typing import Any, Self, TypeAlias, TypeVar

_T = TypeVar("_T")

bint: TypeAlias = bool
int: TypeAlias = builtins.int
uint: TypeAlias = builtins.int
ushort: TypeAlias = builtins.int
uchar: TypeAlias = builtins.int
long: TypeAlias = builtins.int
longlong: TypeAlias = builtins.int
ulonglong: TypeAlias = builtins.int
size_t: TypeAlias = builtins.int
Py_ssize_t: TypeAlias = builtins.int
float: TypeAlias = builtins.float
double: TypeAlias = builtins.float
void: TypeAlias = None

class _Pointer:
    def __getitem__(self, index: Any) -> Any: ...
    def __setitem__(self, index: builtins.int, value: Any) -> None: ...
    def __add__(self, offset: builtins.int) -> Self: ...

p_char: TypeAlias = _Pointer
p_uchar: TypeAlias = _Pointer
p_const_uchar: TypeAlias = _Pointer
p_ushort: TypeAlias = _Pointer
p_int: TypeAlias = _Pointer
p_double: TypeAlias = _Pointer
p_ulonglong: TypeAlias = _Pointer
p_void: TypeAlias = _Pointer

def cclass(item: _T) -> _T: ...
def cfunc(item: _T) -> _T: ...
def ccall(item: _T) -> _T: ...
def final(item: _T) -> _T: ...
def inline(item: _T) -> _T: ...
def exceptval(value: object = ..., *, check: bool = ...) -> Callable[[_T], _T]: ...
def declare(kind: type[_T], value: _T = ..., *, visibility: str = ...) -> _T: ...
def cast(kind: type[_T], value: object) -> _T: ...
def address(value: object) -> Any: ...

"""Compile the kernels: the typed Python modules that touch every byte or token of a message."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

ROOT = Path("milter")
KERNELS = [
    Extension(".".join(path.relative_to(ROOT).with_suffix("").parts), [str(path)], extra_compile_args=["-O3"])
    for path in sorted(ROOT.rglob("*.py"))
    if path.read_text(encoding="utf-8").startswith("# cython:")
]

setup(ext_modules=cythonize(KERNELS, build_dir="build"))

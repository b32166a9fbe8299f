"""Compile the kernels: the typed Python modules that touch every byte or token of a message."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

ROOT = Path("milter")
# The kernels call the interpreter all the time, and without the PLT each call is one jump shorter.
FLAGS = ["-O2", "-g0", "-fno-plt"]
KERNELS = [
    Extension(".".join(path.relative_to(ROOT).with_suffix("").parts), [str(path)], extra_compile_args=FLAGS)
    for path in sorted(ROOT.rglob("*.py"))
    if path.read_text(encoding="utf-8").startswith("# cython:")
]

setup(
    ext_modules=cythonize(
        KERNELS, build_dir="build", include_path=[str(ROOT)], compiler_directives={"auto_pickle": False}
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)

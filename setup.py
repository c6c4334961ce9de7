"""Builds the token counter and the page reader. Where that fails, the install goes on without."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNEL = Path("wtb_async/tokens/kernel")
PAGE = Path("wtb_async/page")


class BuildKernel(build_ext):
    """Compiles the vocabulary in, once its digest is checked, so that nothing loads at start-up."""

    def finalize_options(self):
        super().finalize_options()
        self.parallel = True

    def build_extension(self, ext):
        if ext.name != "wtb_async.tokens._kernel":
            super().build_extension(ext)
            return
        sys.path.insert(0, str(Path(__file__).parent))
        from wtb_async.tokens.kernel.tables import tables_source

        tables = Path(self.build_temp, "tables.c")
        tables.parent.mkdir(parents=True, exist_ok=True)
        tables.write_text(tables_source(), encoding="ascii")
        sources = ext.sources
        ext.sources = [*sources, str(tables)]
        try:
            super().build_extension(ext)
        finally:
            ext.sources = sources


def page_reader():
    """Each module that has a .pxd file of C types. Uncompiled, the same source runs as Python.

    Python's stable ABI would slow them down, so a wheel is for one version of Python.
    """
    if sys.platform == "win32":  # its `long` is too short for the hashes
        return []
    shared = "wtb_async.page._cython"
    sources = {
        ".".join(each.with_suffix("").parts): each.with_suffix(".py")
        for each in PAGE.rglob("*.pxd")
    }
    modules = cythonize(
        [
            Extension(
                name,
                sources=[source.as_posix()],
                extra_compile_args=["-O1" if name == shared else "-O2", "-g0"],
            )
            for name, source in [(shared, PAGE / "_cython.c"), *sorted(sources.items())]
        ],
        build_dir="build",
        shared_utility_qualified_name=shared,
        # Bounds stay checked.
        compiler_directives={
            "language_level": 3,
            "annotation_typing": False,
            "infer_types": True,
            "wraparound": False,
            "initializedcheck": False,
            "auto_pickle": False,
            "binding": False,
        },
    )
    for module in modules:
        module.optional = True
    return modules


setup(
    cmdclass={"build_ext": BuildKernel},
    ext_modules=[
        Extension(
            "wtb_async.tokens._kernel",
            sources=sorted(path.as_posix() for path in KERNEL.glob("*.c")),
            include_dirs=[str(KERNEL)],
            extra_compile_args=["-O3", "-fvisibility=hidden"],
            py_limited_api=True,
            optional=True,
        ),
        *page_reader(),
    ],
)

"""Builds the native token counter. Where that fails, the install goes on without it."""

import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNEL = Path("wtb_async/tokens/kernel")


class BuildKernel(build_ext):
    """Compiles the vocabulary in, once its digest is checked, so that nothing loads at start-up."""

    def build_extension(self, ext):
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
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)

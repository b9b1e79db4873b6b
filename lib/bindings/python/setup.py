# SPDX-License-Identifier: MIT
"""The wheel has the tagging part of libwattr built in, so it needs nothing but libc."""

import shutil
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HERE = Path(__file__).resolve().parent
LIB = HERE.parents[1]


class BuildWithKernelHeader(build_ext):
    def run(self):
        headers = Path(self.build_temp, "include")
        (headers / "linux").mkdir(parents=True, exist_ok=True)
        shutil.copy(LIB.parent / "kmod/uapi/wattr.h", headers / "linux")
        self.include_dirs.insert(0, str(headers))
        super().run()


folders = [HERE / "ext", LIB / "device", LIB / "tag"]
setup(
    cmdclass={"build_ext": BuildWithKernelHeader},
    ext_modules=[
        Extension(
            "wattr._native",
            sources=sorted(str(path) for folder in folders for path in folder.glob("*.c")),
            include_dirs=[str(folder) for folder in [LIB / "include", LIB / "device"]],
            define_macros=[("_GNU_SOURCE", "1")],
            extra_compile_args=["-std=gnu11", "-fvisibility=hidden", "-Wno-sign-compare"],
            # As for libwattr: threads keep a destructor in it.
            extra_link_args=["-pthread", "-Wl,-z,nodelete"],
        )
    ],
)

"""Builds the C++ core with CMake. Everything else is in pyproject.toml."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class CMakeBuild(build_ext):
    def build_extension(self, ext: Extension) -> None:
        # A fresh folder, since CMake's cache would remember an earlier, deleted build environment.
        with tempfile.TemporaryDirectory() as build:
            options = [
                "-DVRF_PYTHON=ON",
                f"-DPython_EXECUTABLE={sys.executable}",
                f"-DPYBIND11_HEADERS={pybind11.get_include()}",
                f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={Path(self.get_ext_fullpath(ext.name)).resolve().parent}",
                *shlex.split(os.environ.get("CMAKE_ARGS", "")),
            ]
            subprocess.run(["cmake", "-S", ".", "-B", build, "-G", "Ninja", *options], check=True)
            subprocess.run(["cmake", "--build", build], check=True)


setup(ext_modules=[Extension("vrf_fast._core", [])], cmdclass={"build_ext": CMakeBuild})

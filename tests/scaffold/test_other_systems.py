"""Meson, Makefile and Autotools projects. test_real_builds.py builds them."""

import pytest

from forgeline.errors import InputError
from forgeline.scaffold.feedstock import feedstock_files
from support.detection import detect, findings, libraries, lines, settings

MAKEFILE = """\
GPU = 0
CUDA_HOME ?= /usr/local/cuda
LIBS = -lm -lz
ifeq ($(GPU), 1)
OBJECTS = k.o
LIBS += -lcudart
endif
libfast.so: a.c $(OBJECTS)
\t$(CC) -shared -o $@ $^ $(LIBS)
k.o: k.cu
\t$(CUDA_HOME)/bin/nvcc -arch=sm_70 -c $< -o $@
"""


def test_a_meson_project_is_read_without_meson(project):
    found = detect(project("tally"))
    assert (found.project.version, found.project.license, libraries(found)) == (
        "2.5.1",
        "MIT",
        {"meson", "zlib"},
    )


@pytest.mark.parametrize("configure", [False, pytest.param(True, marks=pytest.mark.real)])
def test_a_makefile_gives_its_switch_and_libraries_and_a_script_to_fill_in(write, configure):
    root = write({"Makefile": MAKEFILE, "a.c": "", "k.cu": "", "fast.h": ""})
    found = detect(root, configure=configure, cuda=["12.8"])
    assert (settings(found, "cpu"), settings(found, "cuda")) == ({"GPU": "0"}, {"GPU": "1"})
    assert (libraries(found), libraries(found, "cuda")) == ({"system", "zlib"}, {"cudart"})
    assert found.project.architectures["12.8"].startswith("70-real;")
    assert "# FILL IN" in feedstock_files(found.project)["recipe/build.sh"]
    assert findings(found, "check-build-script")
    assert lines(found, "files") == ["lib/libfast.so", "include/fast.h"] * configure


def test_configure_ac_gives_its_metadata_switch_and_libraries(write):
    text = """
        AC_INIT([Fast Sum], [1.1], [bugs@example.org])
        dnl AC_CHECK_LIB([bz2], [f])
        AC_ARG_WITH([cuda], [where the toolkit is])
        AC_CHECK_LIB([cublas], [cublasCreate_v2])
        PKG_CHECK_MODULES([Z], [libzstd >= 1.4])
        LT_INIT
    """
    found = detect(write({"configure.ac": text, "a.c": ""}), configure=True)
    assert (found.project.name, found.project.version, found.project.run_export) == ("fast-sum", "1.1", "x.x")
    assert (libraries(found), libraries(found, "cuda")) == ({"zstd"}, {"cublas"})
    assert "options+=(--with-cuda=yes)" in feedstock_files(found.project)["recipe/build.sh"]


@pytest.mark.parametrize(("text", "cause"), [("", r"no project\(\) call"), ("project('a')\0", "NUL bytes")])
def test_a_damaged_build_file_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        detect(write({"meson.build": text}))

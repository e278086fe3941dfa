import json
import os
import subprocess

import pytest

from forgeline.scaffold.feedstock import feedstock_files
from forgeline.scaffold.libraries import known_libraries
from forgeline.scaffold.project import FeedstockSpec, VariantPart

pytestmark = pytest.mark.real


@pytest.fixture
def check(write, conda_prefix):
    """Run the script on a package of one library, which calls a function of another that is not installed."""
    gcc = conda_prefix("cuda-nvcc=12.8", "gxx=14") / "bin" / "gcc"

    def call(function, needs=None):
        project = FeedstockSpec(
            name="demo", cuda=("12.8",), parts=(VariantPart(libraries=(known_libraries()["cuda-driver"],)),)
        )
        prefix = write(
            {
                "check.sh": feedstock_files(project)["recipe/check_loading.sh"],
                "conda-meta/demo-1-0.json": json.dumps({"files": ["bin/tool", "lib/libé 1.so"]}, indent=2),
                "bin/tool": "#!/bin/sh\n",
                "lib/other.c": f"int {function}(void) {{ return 0; }}",
                "lib/demo.c": f"int {function}(void); int demo(void) {{ return {function}(); }}",
            }
        )
        shared = [gcc, "-shared", "-fPIC", "-fno-builtin", "-o"]
        subprocess.run([*shared, "other", "other.c", f"-Wl,-soname,{needs}"], cwd=prefix / "lib", check=True)
        subprocess.run(
            [*shared, "libé 1.so", "demo.c", *["./other"] * bool(needs)], cwd=prefix / "lib", check=True
        )
        variables = {"PATH": os.defpath, "PREFIX": str(prefix), "PKG_NAME": "demo", "PKG_VERSION": "1"}
        return subprocess.run(["bash", prefix / "check.sh"], env=variables, capture_output=True, text=True)

    return call


@pytest.mark.parametrize(("function", "needs"), [("getpid", "libc.so.6"), ("cuInit", "libcuda.so.1")])
def test_a_library_loads_with_the_system_or_the_driver(check, function, needs):
    done = check(function, needs)
    assert (done.returncode, done.stdout) == (0, "lib/libé 1.so loads\n")


@pytest.mark.parametrize(
    ("needs", "fault"), [("libgone.so.1", "not found"), (None, "undefined symbol: gone")]
)
def test_a_missing_library_or_symbol_fails_the_test(check, needs, fault):
    done = check("gone", needs)
    assert done.returncode == 1
    assert fault in done.stderr

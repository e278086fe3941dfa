"""A fuzz target for the readers of binaries and packages. The property tests feed it too.

pip install atheris
python tests/binary/fuzz.py CORPUS_FOLDER -max_total_time=60 -timeout=10 -rss_limit_mb=1000
"""

import io
import sys
import tempfile
import zipfile
from pathlib import Path

import zstandard


def target(data):
    """Whatever the bytes, each reader must answer with a record: as a binary, a package, or a tar in one."""
    from forgeline.binary import read_archive
    from forgeline.binary.reader import read_binary

    read_binary("input", io.BytesIO(data))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.tar.bz2" if data.startswith(b"BZ") else "input.conda")
        if data.startswith((b"BZ", b"PK")):
            path.write_bytes(data)
        else:  # mutations would rarely get past a checksum
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("info-input.tar.zst", zstandard.compress(data, 1))
                archive.writestr("pkg-input.tar.zst", zstandard.compress(bytes(1024), 1))
        read_archive(path)
        assert list(Path(folder).iterdir()) == [path]


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["forgeline"]):
        target(b"")
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()

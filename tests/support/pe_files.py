"""Windows programs and DLLs, put together byte by byte. Each function in them returns 0."""

import struct

AMD64, I386, ARM64 = 0x8664, 0x14C, 0xAA64
PAGE, BASE = 0x1000, 0x180000000
CODE, DATA = PAGE, 2 * PAGE


class _Data(bytearray):
    def add(self, content):
        """Returns its address."""
        self.extend(bytes(-len(self) % 8))
        address = DATA + len(self)
        self.extend(content)
        return address

    def text(self, text):
        return self.add(text.encode() + b"\0")

    def numbers(self, kind, values):
        return self.add(struct.pack(f"<{len(values)}{kind}", *values))

    def thunks(self, names):
        entries = [2**63 + int(n[1:]) if n[0] == "#" else self.text(f"\0\0{n}") for n in names]
        return self.numbers("Q", [*entries, 0])

    def table(self, rows):
        content = b"".join(struct.pack(f"<{len(row)}I", *row) for row in [*rows, [0] * len(rows[0])])
        return self.add(content), len(content)


def _exports(data, exports):
    """`name` or `name=dll.target`. Ordinals count from 1."""
    start = data.add(bytes(40))
    pairs = [export.partition("=")[::2] for export in exports]
    names = sorted((name, index) for index, (name, _) in enumerate(pairs))
    tables = (
        data.numbers("I", [data.text(target) if target else CODE for _, target in pairs]),
        data.numbers("I", [data.text(name) for name, _ in names]),
        data.numbers("H", [index for _, index in names]),
    )
    struct.pack_into("<12x7I", data, start - DATA, data.text("x.dll"), 1, len(pairs), len(pairs), *tables)
    return start, DATA + len(data) - start


def dll(*exports, imports=None, delayed=None, machine=AMD64, sections=None, is_program=False):
    """`imports` and `delayed` are {DLL: [names, or ordinals such as "#3"]}, and `sections` {name: bytes}."""
    data, tables = _Data(bytes(8)), [(0, 0)] * 16
    if exports:
        tables[0] = _exports(data, exports)
    if imports:
        tables[1] = data.table(
            [(data.thunks(n), 0, 0, data.text(d), data.thunks(n)) for d, n in imports.items()]
        )
    if delayed:
        tables[13] = data.table(
            [
                (1, data.text(d), data.add(bytes(8)), data.thunks(n), data.thunks(n), 0, 0, 0)
                for d, n in delayed.items()
            ]
        )
    contents = {".text": b"\x31\xc0\xc3", ".data": data, **(sections or {})}
    headers, body = b"", b""
    for name, content in contents.items():
        padded = content + bytes(-len(content) % PAGE)
        at, flags = PAGE + len(body), 0x60000020 if name == ".text" else 0xC0000040
        headers += struct.pack("<8s4I12xI", name.encode(), len(content), at, len(padded), at, flags)
        body += padded
    head = struct.pack("<2s58xI4s", b"MZ", 64, b"PE")
    head += struct.pack("<HH12xHH", machine, len(contents), 240, 0x22 if is_program else 0x2022)
    head += struct.pack("<H14xIIQII", 0x20B, CODE if is_program else 0, CODE, BASE, PAGE, PAGE)
    head += struct.pack("<H6xH6xII4xHH4Q4xI", 6, 6, PAGE + len(body), PAGE, 3, 0x100, *[2**20] * 4, 16)
    head += b"".join(struct.pack("<II", *table) for table in tables)
    return (head + headers).ljust(PAGE, b"\0") + body


def exe(**options):
    return dll(is_program=True, **options)

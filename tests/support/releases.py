"""Channels as `build` leaves them, with a record beside each package, but made in an instant."""

from forgeline.build.record import BuildRecord, Inputs, write_record
from forgeline.conda import indexer
from forgeline.util.files import sha256
from support.channels import add_package
from support.published import build


def built(channel, *builds, **record):
    """Each build is a variant, named NAME/BUILD. The keywords go into every record."""
    paths = {f"{fields['name']}/{fields['build']}": add_package(channel, **fields) for fields in builds}
    matrix = {id_: [path.name.removesuffix(".conda").removesuffix(".tar.bz2")] for id_, path in paths.items()}
    for id_, path in paths.items():
        fields = {
            "package": path.name,
            "sha256": sha256(path),
            "output": matrix[id_][0],
            "variant": id_,
            "matrix": matrix,
            "forgeline": "0",
            "inputs": Inputs(builder="", recipe="", pins={}, files={}, dependencies={}),
            "environments": {},
            "tests": "passed",
            "skipped_tests": (),
            "audited_with": (),
        }
        write_record(BuildRecord(**fields | record), path)
    indexer.index(channel)
    return channel


def variants(version, *flavors, name="core", needs=()):
    """Ranked builds such as `cpu` and `cuda128`, each with a file that says which it is."""
    for flavor in flavors:
        cuda = flavor.removeprefix("cuda")
        depends = () if flavor == "cpu" else ("__cuda", f"cuda-version {cuda[:-1]}.{cuda[-1]}.*")
        files = {f"share/{name}.txt": f"{version} {flavor}"}
        number = 0 if flavor == "cpu" else int(cuda)
        yield build(name, flavor, number, *depends, *needs, version=version, files=files)

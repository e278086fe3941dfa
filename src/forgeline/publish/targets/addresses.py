"""Parse `--to`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from forgeline.conda.condarc_files import is_well_formed
from forgeline.conda.credentials import redact, without_credentials
from forgeline.errors import InputError
from forgeline.publish.targets.folder import FolderTarget
from forgeline.publish.targets.protocol import Attestation, Target
from forgeline.publish.targets.remote import RemoteTarget
from forgeline.util.files import path_of_url

_FORMS = {
    "s3": "s3://BUCKET[/CHANNEL]",
    "quetz": "quetz://HOST/CHANNEL",
    "artifactory": "artifactory://HOST/PATH/CHANNEL",
    "prefix": "prefix://HOST/CHANNEL",
    "anaconda": "anaconda://OWNER[/LABEL]",
    "cloudsmith": "cloudsmith://OWNER/REPOSITORY",
}
_SECRETS = {
    "s3": ("S3_ACCESS_KEY_ID", "S3_SECRET_ACCESS_KEY"),
    "quetz": ("QUETZ_API_KEY",),
    "artifactory": ("ARTIFACTORY_TOKEN",),
    "prefix": ("PREFIX_API_KEY",),
    "anaconda": ("ANACONDA_API_KEY",),
    "cloudsmith": ("CLOUDSMITH_API_KEY",),
}
"""The variables from which the uploaders take their credentials."""
_KINDS_OF_KEY = {"quetz": "CondaToken", "artifactory": "BearerToken", "prefix": "BearerToken"}
"""For the services that are named by their host: what rattler's credentials file calls their keys."""
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


def parse_target(
    to: Path | str, *, channel_url: str | None = None, attestation: Attestation | None = None
) -> Target:
    """A service is read at `channel_url`, if given. A folder and S3 are read where they are written."""
    service, server, path = _split(to)
    more = attestation.arguments if attestation else []
    if more and service != "prefix":
        raise InputError("this target takes no attestations", fix="Only prefix:// targets do.")
    if service == "file":
        return _folder(path[0])
    if service == "s3":
        address = "/".join(["s3:/", urlsplit(server).netloc, *path])
        return RemoteTarget(channel=address, arguments=["s3", f"--channel={address}"], secrets=_SECRETS["s3"])
    if service in _KINDS_OF_KEY and path:
        return _on_server(service, server, path, channel_url, more)
    if service == "anaconda" and len(path) < 2:
        return _on_anaconda(urlsplit(server).netloc, path[0] if path else "main", channel_url)
    if service == "cloudsmith" and len(path) == 1:
        return RemoteTarget(
            channel=channel_url or _require_channel_url(),
            arguments=["cloudsmith", f"--owner={urlsplit(server).netloc}", f"--repo={path[0]}"],
            secrets=_SECRETS["cloudsmith"],
        )
    raise InputError(f"{to} does not name one channel", fix=f"Write {_FORMS[service]}.")


def secrets_of(to: str | None) -> tuple[str, ...]:
    """The variables that hold the credentials for a target, or for any if it is not known."""
    if to is None:
        return tuple(name for names in _SECRETS.values() for name in names)
    return _SECRETS.get(_split(to)[0], ())


def _split(to: Path | str) -> tuple[str, str, list[str]]:
    """The service, the server's URL, and the parts of the path."""
    if isinstance(to, Path) or (to and "://" not in to):
        return "file", "", [str(to)]
    if to.startswith("file://"):
        return "file", "", [str(path_of_url(to))]
    fix = f"Write a folder, or one of {', '.join(_FORMS.values())}."
    if not (to and is_well_formed(to) and (parts := urlsplit(to)).hostname) or parts.query:
        raise InputError(f"{redact(to)!r} is not a target", fix=fix)
    if to != without_credentials(to):
        fix = "Put it in the service's variable, or store it with `rattler-build auth login`."
        raise InputError("the target holds a password or token, which other users could see", fix=fix)
    service, _, scheme = parts.scheme.partition("+")
    host, path = str(parts.hostname), [part for part in parts.path.split("/") if part]
    if service == "https":  # as `rattler-build publish` takes the two public services
        service = next((name for name in ("anaconda", "prefix") if host.split(".")[-2:-1] == [name]), "")
        if service == "anaconda" and path:
            return service, f"https://{path[0]}", [part for part in path[1:] if part != "label"]
    if service not in _FORMS or scheme not in ("", "http", "https"):
        raise InputError(f"{to} does not say which kind of server it is", fix=fix)
    scheme = scheme or ("http" if _LOOPBACK.fullmatch(host) else "https")
    return service, f"{scheme}://{parts.netloc}", path


def _folder(text: str) -> FolderTarget:
    path = Path(os.path.expanduser(text)).resolve()  # noqa: PTH111
    if path.exists() and not path.is_dir():
        raise InputError("is not a folder", file=text, fix="Name a channel's folder, or one to create.")
    return FolderTarget(path)


def _on_server(
    service: str, host: str, path: Sequence[str], channel_url: str | None, more: Sequence[str]
) -> RemoteTarget:
    """The uploader's key also serves to read a private channel, but is never sent to another host."""
    key = os.environ.get(_SECRETS[service][0])
    url, name = (host, "/".join(path)) if service == "prefix" else ("/".join([host, *path[:-1]]), path[-1])
    return RemoteTarget(
        channel=channel_url or (f"{url}/get/{name}" if service == "quetz" else f"{url}/{name}"),
        arguments=[service, f"--url={url}/", f"--channel={name}", *more],
        secrets=_SECRETS[service],
        logins={str(urlsplit(host).hostname): {_KINDS_OF_KEY[service]: key}} if key else {},
    )


def _on_anaconda(owner: str, label: str, channel_url: str | None) -> RemoteTarget:
    name = owner if label == "main" else f"{owner}/label/{label}"
    return RemoteTarget(
        channel=channel_url or (_require_channel_url() if os.environ.get("ANACONDA_SERVER_URL") else name),
        arguments=["anaconda", f"--owner={owner}", f"--channel={label}"],
        secrets=_SECRETS["anaconda"],
    )


def _require_channel_url() -> str:
    fix = "Add --channel-url, with the address that users give to `conda install -c`."
    raise InputError("it is not known where this target serves its packages", fix=fix)

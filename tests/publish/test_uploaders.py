"""The services that have no server to test with: the real uploader, against a stand-in on loopback."""

import re
from http.server import SimpleHTTPRequestHandler

import pytest

from forgeline.conda import indexer
from forgeline.publish import transfer
from forgeline.publish.targets import Attestation, parse_target
from support.releases import variants
from support.servers import web_server

pytestmark = pytest.mark.real

KEY = "Q7mZx2Lp9Vt4Rk8WcB3n"


@pytest.fixture
def service(tmp_path):
    """Takes any upload that has the key, and serves `tmp_path/www`."""

    class Handler(SimpleHTTPRequestHandler):
        uploads = []  # noqa: RUF012
        after_upload = staticmethod(lambda place: indexer.index(place.parents[1]))

        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "www")

        def log_message(self, *arguments):
            pass

        def do_PUT(self):
            body = b"".join(self._chunks())
            self.uploads.append((self.command, self.path, KEY in str(self.headers)))
            if self.command == "PUT":
                (place := tmp_path / "www" / self.path[1:]).parent.mkdir(parents=True, exist_ok=True)
                place.write_bytes(body)
                self.after_upload(place)
            self.send_response(201 if self.command == "PUT" else 400)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_POST = do_PUT  # noqa: N815

        def _chunks(self):
            if self.headers["Transfer-Encoding"] != "chunked":
                yield self.rfile.read(int(self.headers["Content-Length"] or 0))
                return
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
            self.rfile.readline()

    with web_server(Handler) as url:
        Handler.url, Handler.host = url, url.removeprefix("http://")
        yield Handler


def test_artifactory_gets_each_package_in_order(service, release, publish_to, monkeypatch):
    monkeypatch.setenv("ARTIFACTORY_TOKEN", KEY)
    outcome = publish_to(
        f"artifactory://{service.host}/artifactory/stable", release(*variants("1.0", "cpu", "cuda128"))
    )
    assert outcome.json["published"], outcome.out
    assert service.uploads == [
        ("PUT", f"/artifactory/stable/linux-64/core-1.0-{build}.conda", True) for build in ("cuda128", "cpu")
    ]


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (lambda place: None, "is not in the target's index"),
        (
            lambda place: (indexer.index(place.parents[1]), place.write_bytes(b"other")),
            "other bytes are served",
        ),
        (lambda place: (indexer.index(place.parents[1]), place.unlink()), "is not served"),
    ],
)
def test_what_the_server_makes_of_an_upload_is_verified(
    fault, problem, service, release, publish_to, monkeypatch
):
    monkeypatch.setenv("ARTIFACTORY_TOKEN", KEY)
    monkeypatch.setattr(transfer, "INDEXING_SECONDS", 0.5)
    service.after_upload = staticmethod(fault)
    outcome = publish_to(f"artifactory://{service.host}/stable", release(*variants("1.0", "cpu")))
    assert (outcome.status, outcome.json["published"], outcome.rules[0]) == (1, False, "not-served")
    assert problem in outcome.json["findings"][0]["message"]


@pytest.mark.parametrize(
    ("to", "key", "server", "path"),
    [
        ("prefix://{host}/stable", "PREFIX_API_KEY", "UNUSED", "/api/v1/upload/stable"),
        ("cloudsmith://us/stable", "CLOUDSMITH_API_KEY", "CLOUDSMITH_API_URL", "/files/us/stable/"),
        ("anaconda://us/rc", "ANACONDA_API_KEY", "ANACONDA_SERVER_URL", "/package/us/core"),
    ],
)
def test_the_uploader_reaches_the_service_with_its_key(
    to, key, server, path, service, release, publish_to, monkeypatch
):
    monkeypatch.setenv(key, KEY)
    monkeypatch.setenv(server, service.url)
    [fields] = variants("1.0", "cpu")
    outcome = publish_to(
        to.format(host=service.host),
        release(fields),
        "--channel-url",
        f"{service.url}/stable",
    )
    assert service.uploads[:1] == [("POST", path, True)], outcome.out
    assert (outcome.status, bool(re.search("400", outcome.json["findings"][0]["message"]))) == (4, True)


def test_attestation_options_reach_the_uploader(service, release, publish_to, monkeypatch):
    monkeypatch.setenv("PREFIX_API_KEY", KEY)
    outcome = publish_to(
        f"prefix://{service.host}/stable", release(*variants("1.0", "cpu")), "--generate-attestation"
    )
    assert (outcome.status, service.uploads) == (4, [])
    assert "attestation" in outcome.json["findings"][0]["message"].lower()  # it needs trusted publishing


def test_addresses(tmp_path):
    assert parse_target("quetz://example.org/q/stable").channel == "https://example.org/q/get/stable"
    assert (
        parse_target("quetz+http://example.org:8000/stable").channel == "http://example.org:8000/get/stable"
    )
    assert parse_target("anaconda://us/rc").channel == "us/label/rc"
    assert parse_target("https://anaconda.example/us").arguments == [
        "anaconda",
        "--owner=us",
        "--channel=main",
    ]
    assert parse_target((tmp_path / "a b").as_uri()).path == tmp_path / "a b"
    signed = parse_target(
        "https://prefix.example/us/stable", attestation=Attestation(generate=True, store_on_github=True)
    )
    assert signed.arguments[2:] == [
        "--channel=us/stable",
        "--generate-attestation",
        "--store-github-attestation",
    ]

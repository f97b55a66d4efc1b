"""Downloads from a server on loopback. Whatever goes wrong, no file that passes for complete is left."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from weakloc.data import download
from weakloc.data.demo import cub, formats
from weakloc.data.packed import Pack
from weakloc.errors import WeaklocError
from weakloc.plan.data_jobs import DownloadJob
from weakloc.plan.dataset_schema import Archive
from weakloc.plan.targets import Plan

_, TAR = formats.archive("a.tar", [("a/noise", np.random.default_rng(0).bytes(400_000))])
_, OTHER = formats.archive("a.tar", [("a/noise", np.random.default_rng(1).bytes(400_000))])
SHA256 = hashlib.sha256(TAR).hexdigest()
PAGE = b"\n<!DOCTYPE html><html><body>Please sign in</body></html>"
OUTPUT = Path("downloaded/a.tar")
CUT = 2 * 65536


class Handler(BaseHTTPRequestHandler):
    """The path says how to behave."""

    def do_GET(self):
        server, kind = self.server, self.path.lstrip("/")
        body = {"page": PAGE, "other": OTHER, "long": TAR * 2, "half": TAR[:204800]}.get(kind, server.content)
        version = f'"{hashlib.sha256(body).hexdigest()[:8]}"'
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.asked.append((kind, start))
        if kind == "missing" or (kind == "dies" and start):
            return self.send_error(404)
        if kind == "no_ranges" or self.headers.get("If-Range", version) != version:
            start = 0
        if start >= len(body):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if kind == "mistyped" else "application/octet-stream")
        self.send_header("ETag", version)
        if kind != "unsized":
            self.send_header("Content-Length", str(len(body) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.end_headers()
        self.wfile.write(body[start : start + CUT] if kind in ("cut", "dies", "unsized") else body[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.content, server.url = [], TAR, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def fetch(server, *kinds, name="a.tar", **checks):
    archive = Archive(name=name, urls=[f"{server.url}/{kind}" for kind in kinds], **({"sha256": SHA256} | checks))
    DownloadJob(output=OUTPUT, archive=archive).run()
    return OUTPUT.read_bytes()


@pytest.mark.parametrize(
    ("kind", "checks", "cause"),
    [
        ("missing", {}, "404"),
        ("page", {}, "sent a web page"),
        ("other", {}, f"its SHA256 is {hashlib.sha256(OTHER).hexdigest()}, not {SHA256}"),
        ("other", {"sha256": None, "md5": [hashlib.md5(TAR).hexdigest()]}, "its MD5 is"),
        ("long", {"size": len(TAR)}, "longer than"),
        ("page", {"sha256": None}, "sent a web page"),
        ("half", {"sha256": None}, "cut short"),
    ],
)
def test_a_bad_mirror_leaves_nothing_and_the_next_is_tried(server, kind, checks, cause):
    with pytest.raises(WeaklocError, match=rf"(?s)cannot download a.tar.*/{kind}: .*{cause}.*WEAKLOC_DATASETS"):
        fetch(server, kind, **checks)
    assert list(OUTPUT.parent.glob("a.tar")) == list(OUTPUT.parent.glob("*.part")) == []
    assert fetch(server, kind, "good", **checks) == TAR


@pytest.mark.parametrize(("kind", "checks"), [("cut", {}), ("cut", {"sha256": None}), ("unsized", {"size": len(TAR)})])
def test_a_cut_connection_resumes_where_it_stopped(server, kind, checks):
    assert fetch(server, kind, **checks) == TAR
    assert server.asked == [(kind, start) for start in range(0, len(TAR), CUT)]


def test_a_later_run_goes_on_from_another_mirror_and_a_web_page_costs_nothing(server):
    with pytest.raises(WeaklocError):
        fetch(server, "dies", "missing")
    assert not OUTPUT.exists()
    server.content = PAGE
    with pytest.raises(WeaklocError, match="web page"):
        fetch(server, "no_ranges")
    server.content = TAR
    assert fetch(server, "good") == TAR
    assert server.asked[-1] == ("good", CUT)


def test_a_server_without_ranges_starts_again(server):
    assert fetch(server, "dies", "no_ranges") == TAR


def test_a_good_mirror_is_not_blamed_for_what_a_bad_one_sent(server):
    OUTPUT.parent.mkdir()
    OUTPUT.with_name("a.tar.part").write_bytes(OTHER[:CUT])
    assert fetch(server, "good") == TAR
    assert server.asked == [("good", CUT), ("good", 0)]


def test_a_file_without_a_checksum_is_never_spliced_from_two_versions(server):
    with pytest.raises(WeaklocError):
        fetch(server, "dies", sha256=None)
    assert fetch(server, "other", sha256=None) == OTHER


def test_any_of_the_published_checksums_will_do(server):
    assert fetch(server, "other", md5=["0" * 32, hashlib.md5(OTHER).hexdigest()]) == OTHER


def test_the_type_that_a_server_states_counts_only_for_lists(server):
    with pytest.raises(WeaklocError, match="web page"):
        fetch(server, "mistyped", name="list.txt", sha256=None)
    assert fetch(server, "mistyped") == TAR


def birds(seed=0):
    return formats.archive("birds.tgz", cub.files(cub.Options(classes=2, train=1, test=1, seed=seed)))[1]


def configure(project, server, **checks):
    archive = {"name": "birds.tgz", "urls": [f"{server.url}/good"], **checks}
    parts = {"images": {"folder": "CUB_200_2011", "archive": archive}}
    project.write(
        "datasets/birds.yaml", {"birds": {"title": "B", "reader": "cub", "parts": parts, "counts": {"test": 2}}}
    )


@pytest.mark.parametrize("algorithm", ["sha256", "md5"])
def test_a_hand_placed_archive_needs_no_download_and_is_the_same_data(project, server, monkeypatch, algorithm):
    server.content = birds()
    pin = hashlib.new(algorithm, server.content).hexdigest()
    configure(project, server, **{algorithm: pin if algorithm == "sha256" else [pin]})
    downloaded = Plan().outputs("paper_data_birds")
    Path("mine").mkdir()
    Path("mine/birds.tgz").write_bytes(server.content)
    monkeypatch.setenv("WEAKLOC_DATASETS", "mine")
    assert Plan().outputs("paper_data_birds") == downloaded
    assert project.build("paper_data_birds") == ["pack"]
    assert (len(Pack(Path("data/paper/birds"))), server.asked) == (4, [])
    assert [path.name for path in Path("mine").iterdir()] == ["birds.tgz"]


@pytest.mark.parametrize("content", [lambda: birds()[:-3000], lambda: birds()[:-4], lambda: PAGE])
def test_a_hand_placed_archive_that_is_not_whole_is_named(project, server, monkeypatch, content):
    configure(project, server, sha256=SHA256)
    Path("birds.tgz").write_bytes(content())
    monkeypatch.setenv("WEAKLOC_DATASETS", ".")
    with pytest.raises(WeaklocError, match=r"birds\.tgz: it is cut short, damaged or no archive"):
        project.build("paper_data_birds")
    assert list(Path("data").rglob("*.*")) == []


def test_a_download_without_a_checksum_must_stay_what_it_first_was(project, server):
    server.content = birds()
    configure(project, server)
    assert project.build("paper_data_birds") == ["download", "pack"]
    for path in [*Path("data").rglob("birds.tgz"), *Path("data").rglob("index.*")]:
        path.unlink()
    server.content = birds(seed=1)
    with pytest.raises(WeaklocError, match="not the file that earlier results came from"):
        project.build("paper_data_birds")

import io
import shutil
import tarfile
from pathlib import Path

import pytest

from weakloc.data import archives
from weakloc.data.demo import formats
from weakloc.errors import WeaklocError

TARGET = Path("inside/target")


def written(name, files):
    Path(name).write_bytes(formats.archive(name, files)[1])
    return Path(name)


def contents():
    return {str(path.relative_to(TARGET)): path.read_bytes() for path in TARGET.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["a.tar", "a.tgz", "a.zip"])
def test_unpacking_leaves_out_litter(name):
    litter = ["__MACOSX/a/x.jpg", "a/._x.jpg", "a/Thumbs.db"]
    archives.unpack(written(name, [("./a/x y.jpg", b"1"), *((path, b"0") for path in litter)]), TARGET)
    assert contents() == {"a/x y.jpg": b"1"}


@pytest.mark.parametrize("name", ["a.tar", "a.zip"])
@pytest.mark.parametrize("member", ["../out", "a/../../out", "..\\out", "{}/out"])
def test_a_member_cannot_leave_its_folder(tmp_path, name, member):
    with pytest.raises(WeaklocError, match=rf"{name}: its member .*out would leave"):
        archives.unpack(written(name, [(member.format(tmp_path), b"1")]), TARGET)
    assert not list(tmp_path.rglob("out"))
    assert not TARGET.exists()


def test_a_link_is_never_made(tmp_path):
    with tarfile.open("a.tar", "w") as tar:
        for name, kind, link in [("up", tarfile.SYMTYPE, tmp_path), ("up/x", tarfile.REGTYPE, ""), ("y", "1", "up/x")]:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.LNKTYPE if name == "y" else kind, str(link)
            member.size = int(member.isfile())
            tar.addfile(member, io.BytesIO(b"1"))
    archives.unpack(Path("a.tar"), TARGET)
    assert contents() == {"up/x": b"1", "y": b"1"}
    assert not (tmp_path / "x").exists()


def test_a_tar_that_stops_between_two_members_is_not_complete():
    path = written("a.tar", [("x", b"1"), ("y", b"2")])
    path.write_bytes(path.read_bytes()[:1024])
    with pytest.raises(WeaklocError, match="cut short"):
        archives.unpack(path, TARGET)
    assert not TARGET.exists()


def test_an_archive_larger_than_the_disk_is_refused(monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(WeaklocError, match="not room"):
        archives.unpack(written("a.zip", [("x", bytes(600)), ("y", bytes(600))]), TARGET)


def test_spans_reach_into_a_tar_in_a_tar():
    path = written("outer.tar", [("first", b"0"), formats.archive("inner.tar", [("b", b"22"), ("dir/a", b"1")])])
    _, (_, start, _) = archives.spans(path)
    found = {name: path.read_bytes()[offset:][:length] for name, offset, length in archives.spans(path, start)}
    assert found == {"a": b"1", "b": b"22"}

import gzip
import io
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.github.archives import MB, Download, unpack

LOG = "Segmentation fault in café::brew\n"


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_log_reads_the_same_in_any_unicode_encoding(encoding):
    assert unpack("run.log", LOG.encode(encoding)) == [Download("run.log", LOG)]


def test_a_gzipped_log_is_known_by_content_not_by_name():
    assert unpack("run.txt", gzip.compress(LOG.encode())) == [Download("run.txt", LOG)]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_yields_its_texts_and_passes_over_binaries(pack):
    data = pack({"core": b"\x7fELF\0\0", "logs/run.log": LOG.encode()})
    assert unpack("bug", data) == [Download("bug/logs/run.log", LOG)]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_past_the_limit_are_reported_and_the_rest_kept(pack):
    *texts, limit = unpack("bug", pack({f"{n}.log": b"text" for n in range(201)}))
    assert [download.text for download in texts] == ["text"] * 200
    assert limit == Download("bug", problem="only its first 200 members were read")


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_unpacking_stops_at_the_limit(pack):
    filler = b"a" * (24 * MB)
    downloads = unpack("bug", pack({f"{n}.log": filler for n in range(6)}))
    assert [download.problem for download in downloads] == [None] * 4 + [
        "it unpacks to more than 100 MB"
    ]


def test_a_huge_binary_in_a_tar_counts_although_it_is_skipped():
    downloads = unpack("bug", tarred({"core": bytes(101 * MB), "run.log": b"text"}))
    assert downloads == [Download("bug", problem="it unpacks to more than 100 MB")]


def test_a_text_too_long_to_analyze_is_reported():
    [download] = unpack("run.gz", gzip.compress(b"a" * (26 * MB), 1))
    assert download.problem == "it holds more than 25 MB of text"


def test_a_member_whose_expansion_cannot_be_bounded_is_reported():
    [download] = unpack("bug", zipped({"run.log": b"text"}, zipfile.ZIP_BZIP2))
    assert download == Download("bug/run.log", problem="it is not compressed with deflate")


def test_a_cut_off_archive_is_reported():
    [download] = unpack("bug", zipped({"run.log": LOG.encode()})[:-30])
    assert "damaged" in download.problem


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from([zipped, tarred]),
    st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=4),
)
def test_no_damage_to_an_archive_raises(pack, changes):
    data = bytearray(pack({"a.log": LOG.encode(), "b.log": LOG.encode()}))
    for position, value in changes:
        data[position % len(data)] = value
    for download in unpack("bug", bytes(data)):
        assert download.name.startswith("bug")
        assert not (download.text and download.problem)

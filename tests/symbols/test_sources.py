"""Folders, archives and servers, sound and otherwise. None of them may fail a triage."""

import gzip
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlopen

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.symbols.cache import Cache
from bot.symbols.proof import breakpad_ids
from tests.support.programs import FAULT, FORM, needs_extra, program, run


@pytest.fixture
def built(build):
    return build("clang++", "-fsanitize=address")


@pytest.fixture
def report(built):
    output = built.crash()
    return output if "BuildId" in output else pytest.skip("this clang prints no build ids")


@pytest.fixture
def serve():
    """Start a server whose answer to each path is given by a function of the handler."""
    servers = []

    def serve(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.paths.append(self.path)
                status, body, *headers = answer(self.path) or (404, b"")
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def debuginfod_layout(built):
    names = ("kiln", "libglaze.so")
    files = {f"/buildid/{built.build_id(n)}/debuginfo": built.symbols / f"{n}.debug" for n in names}
    return lambda path: path in files and (200, files[path].read_bytes())


@needs_extra
@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive(analyze, built, report, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "symbols" / "all", kind, built.symbols)
    assert analyze(report, tmp_path / "symbols")["crash"]["top"] == FAULT[0]
    assert analyze(report, archive)["crash"]["top"] == FAULT[0]


@needs_extra
def test_a_compressed_file_and_damaged_neighbours(analyze, built, report, tmp_path):
    folder, whole = tmp_path / "symbols", (built.symbols / "libglaze.so.debug").read_bytes()
    folder.mkdir()
    (folder / "libglaze.so").write_bytes(whole[:40])
    (folder / "libglaze.so.1").write_bytes(whole[: len(whole) // 2])
    (folder / "libglaze.so.1.gz").write_bytes(gzip.compress(whole)[:-200])
    (folder / "libglaze.zip").write_bytes(b"PK\x03\x04 and no more")
    (folder / "z.gz").write_bytes(gzip.compress(whole))
    result = analyze(report, folder)
    assert result["crash"]["top"] == FAULT[0]
    assert "libglaze.zip: it is damaged" in result["warnings"]
    assert "libglaze.so.1.gz: it is damaged" in result["warnings"]


@needs_extra
def test_the_stripped_program_beside_its_debug_file(analyze, built, report):
    assert analyze(report, built.folder)["crash"]["top"] == FAULT[0]


@needs_extra
def test_an_archive_that_unpacks_to_too_much(analyze, report, tmp_path, monkeypatch, cache):
    monkeypatch.setenv("CRASHBOT_SYMBOL_CACHE_MB", "2")
    padded = b"\x7fELF" + bytes(3 << 20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("libglaze.so.debug", padded)
    (tmp_path / "b.gz").write_bytes(gzip.compress(padded))
    result = analyze(report, tmp_path / "a.zip", tmp_path / "b.gz")
    assert result["requests"] == ["symbols"]
    assert result["warnings"].count("it unpacks to more than 2 MB") == 2
    assert sum(path.stat().st_size for path in cache.rglob("*") if path.is_file()) < 1000


@needs_extra
def test_a_members_name_is_no_path(analyze, built, report, tmp_path):
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.add(built.symbols / "libglaze.so.debug", "../../../escaped")
    assert analyze(report, tmp_path / "all.tar")["crash"]["top"] == FAULT[0]
    assert not list(tmp_path.parent.rglob("escaped"))


@needs_extra
def test_a_file_that_needs_too_much_memory(analyze, tmp_path, monkeypatch):
    monkeypatch.setenv("CRASHBOT_SYMBOL_MEMORY_MB", "80")
    with (tmp_path / "kiln.sym").open("w") as file:
        file.write(f"MODULE Linux x86_64 {'A' * 32}0 kiln\nFILE 0 kiln.cc\n")
        file.writelines(f"FUNC {n:x}0 10 0 f{n}\n{n:x}0 10 {n} 0\n" for n in range(1, 600_000))
    frame = f"#0 0x562150720100 (/opt/kiln+0x100) (BuildId: {'a' * 40})"
    result = analyze(f"==7==ERROR: AddressSanitizer: SEGV\n{frame}", tmp_path / "kiln.sym")
    assert result["crash"]["top"] is None
    assert "kiln.sym: its reader died" in result["warnings"]


@needs_extra
def test_a_file_that_is_replaced_is_read_again(analyze, build, built, report, tmp_path):
    shutil.copytree(build("g++").symbols, tmp_path / "symbols")
    assert analyze(report, tmp_path / "symbols")["crash"]["top"] is None
    shutil.copytree(built.symbols, tmp_path / "symbols", dirs_exist_ok=True)
    assert analyze(report, tmp_path / "symbols")["crash"]["top"] == FAULT[0]


@needs_extra
def test_debuginfod(analyze, built, report, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [program("debuginfod"), "-F", "-p", str(port), "-d", ":memory:", built.symbols]
    shim = tmp_path / "loopback.so"
    run("g++", "-shared", "-fPIC", Path(__file__).parent / "programs/loopback.cc", "-o", shim)
    with subprocess.Popen(
        command, env={"LD_PRELOAD": str(shim)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for name in ("kiln", "libglaze.so"):
                wait_for(f"{url}/buildid/{built.build_id(name)}/debuginfo")
            result = analyze(report, url)
        finally:
            server.kill()
    assert [f["function"] for f in result["crash"]["frames"] if not f["skipped"]] == FAULT
    assert "Names are from a symbol server, matched by build id." in result["comment"]
    assert analyze(report, url)["crash"] == result["crash"], "the cache serves without the server"


def wait_for(url):
    for _ in range(600):
        try:
            return urlopen(url).close()
        except OSError:
            time.sleep(0.05)
    pytest.fail(f"{url} never answered")


@needs_extra
def test_a_breakpad_server(analyze, built, report, serve):
    [debug_id] = breakpad_ids(built.build_id("libglaze.so"))
    text = f"MODULE Linux x86_64 {debug_id.upper()} libglaze.so\nFILE 0 a.cc\nFUNC 0 fffff 0 all\n0 fffff 7 0\n"
    wanted = f"/symbols/libglaze.so/{debug_id.upper()}/libglaze.so.sym"
    server = serve(lambda path: path == wanted and (200, text.encode()))
    assert analyze(report, f"{server.url}/symbols/")["crash"]["top"] == "all"


@needs_extra
def test_a_server_that_sends_another_builds_file(analyze, build, report, serve):
    other = (build("g++").symbols / "libglaze.so.debug").read_bytes()
    assert analyze(report, serve(lambda path: (200, other)).url)["crash"]["top"] is None


@needs_extra
def test_a_redirect_is_followed_only_to_an_allowed_server(analyze, built, report, serve, cache):
    store = serve(debuginfod_layout(built))
    front = serve(lambda path: (302, b"", ("Location", store.url + path)))
    result = analyze(report, front.url)
    assert (result["crash"]["top"], store.paths) == (None, [])
    assert "which is not allowed" in result["warnings"]
    assert analyze(report, front.url, f"{store.url}/elsewhere")["crash"]["top"] == FAULT[0]


@needs_extra
def test_a_report_cannot_choose_the_path(analyze, serve):
    server = serve(lambda path: None)
    frames = (
        f"#0 0x562150720100 ({name}+0x100) (BuildId: {'ab' * 20})"
        for name in ("..", "a?b", "%2e%2e")
    )
    for frame in frames:
        analyze(f"==7==ERROR: AddressSanitizer: SEGV\n{frame}", f"{server.url}/symbols")
    assert {path.split("/")[2] for path in server.paths} == {"buildid", "_.debug"}


@needs_extra
def test_a_silent_server_is_asked_once(analyze, built, report, serve, monkeypatch):
    monkeypatch.setenv("CRASHBOT_SYMBOL_TIMEOUT", "1")
    released = threading.Event()
    server = serve(lambda path: released.wait() and None)
    result = analyze(report, server.url.replace("//", "//kiln:hunter2@"))
    released.set()
    assert (result["requests"], len(server.paths)) == (["symbols"], 1)
    assert "the server is too slow" in result["warnings"]
    assert "hunter2" not in str(result)


@needs_extra
def test_a_download_that_is_too_large(analyze, report, serve, monkeypatch):
    monkeypatch.setenv("CRASHBOT_SYMBOL_CACHE_MB", "2")
    server = serve(lambda path: "debuginfo" in path and (200, bytes(2 << 20)))
    assert "it is larger than 1 MB" in analyze(report, server.url)["warnings"]


@needs_extra
def test_a_cache_that_cannot_be_written(analyze, built, report, cache):
    cache.write_text("a file, where a folder should be")
    result = analyze(report, built.symbols)
    assert result["requests"] == ["symbols"]
    assert "the cache cannot be used" in result["warnings"]


def test_the_cache_keeps_what_was_used_last(tmp_path):
    cache = Cache(tmp_path, 250)
    paths = [cache.path("shared", key, "symcache") for key in "abc"]
    for path in paths:
        with cache.writing(path) as draft:
            draft.write_bytes(bytes(100))
        time.sleep(0.02)
    assert cache.has(paths[0])
    cache.trim()
    assert [path.exists() for path in paths] == [True, False, True]


def invoke(*arguments):
    return CliRunner().invoke(
        main, ["analyze", *arguments, "-"], input=FORM.format("Segmentation fault\n")
    )


@needs_extra
@pytest.mark.parametrize(
    ("source", "message"),
    [("no-such-folder", "there is no folder"), ("ftp://127.0.0.1/", "https://")],
)
def test_a_source_that_cannot_be_one(source, message):
    result = invoke("--symbols", source)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_without_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "symbolic", None)
    assert invoke().exit_code == 0
    result = invoke("--symbols", str(tmp_path))
    assert result.exit_code == 1
    assert "crashbot[symbols]" in result.stderr

import os
import re
import signal
import socket
import subprocess

import pytest

from tests.support.server import COMMAND, TIMEOUT, Process, fetch, wait_until


@pytest.fixture
def environment(tmp_path):
    """Someone who runs a real deployment from this shell, and whose terminal knows only ASCII."""
    (tmp_path / "temporary").mkdir()
    return os.environ | {
        "TMPDIR": str(tmp_path / "temporary"),
        "CRASHBOT_DATABASE_URL": f"sqlite:///{tmp_path}/theirs.db",
        "CRASHBOT_PRIVATE_KEY_FILE": "missing.pem",
        "CRASHBOT_DRY_RUN": "true",
        "PYTHONIOENCODING": "ascii",
        "COLUMNS": "100",
    }


def test_the_demo_shows_the_whole_loop_and_leaves_nothing_behind(environment, tmp_path):
    result = subprocess.run(
        [*COMMAND, "demo"],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=TIMEOUT * 2,
    )

    assert (result.returncode, result.stderr) == (0, "")
    scenes = re.split(r"(?m)^#\d+ ", result.stdout)
    _, asan, clang, jit, repeat, request, reply, closing, older, newer, source = scenes
    assert "engine::CodeCache::touch" in asan
    assert "Labels added" in clang
    assert "needs: reproducer" in clang
    assert "OMR::ValuePropagation::getConstraint" in jit
    assert "Likely a duplicate of #1" in repeat
    assert "stayed silent" in request
    assert "Labels removed: needs: reproducer" in reply
    assert "edited its comment" in reply
    assert "Reported 3 times" in closing
    assert "Closed 2 reports as duplicates of #1" in closing
    assert "Likely fixed in 4.2.1" in older
    assert "likely regression" in newer
    for expected in "src/store/page.c:21", "End each record", "@acme/storage":
        assert expected in source
    assert [path.name for path in tmp_path.rglob("*")] == ["temporary"]


def test_serve_stays_up_until_it_is_stopped(environment, tmp_path):
    demo = Process([*COMMAND, "demo", "--serve"], environment, tmp_path / "demo.log")
    try:
        wait_until(
            lambda: "Ctrl-C" in demo.output or demo.popen.poll() is not None, timeout=TIMEOUT * 2
        )
        port = int(re.search(r"http://127\.0\.0\.1:(\d+)/dashboard", demo.output)[1])
        token = re.search(r"Admin token: (\S+)", demo.output)[1]
        metrics = fetch(
            f"http://127.0.0.1:{port}/metrics", headers={"Authorization": f"Bearer {token}"}
        )
    finally:
        demo.popen.send_signal(signal.SIGTERM)
        exit_code = demo.popen.wait(TIMEOUT)

    assert (metrics[0], exit_code) == (200, 0)
    assert list((tmp_path / "temporary").iterdir()) == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port), timeout=TIMEOUT)

import pytest

from bot.crash import find_crash
from bot.triage.config import Config, parse_config
from bot.triage.thread import Thread
from bot.triage.versions import find_version, last_good_version, version_in_answer

CLANG = """\
PLEASE submit a bug report to https://example.org/ and include the crash backtrace.
Stack dump:
0.\tProgram arguments: clang -c a.c
1.\t<eof> parser at end of file
 #0 0x0000000001a2b3c4 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/opt/bin/clang+0x1a2b3c4)
 #1 0x0000000001a2b3d4 clang::Sema::CheckCall(clang::Expr*) (/opt/bin/clang+0x1a2b3d4)
clang: error: clang frontend command failed with exit code 139 (use -v to see invocation)
{banner}
Target: aarch64-unknown-linux-gnu
InstalledDir: {folder}
"""
NODE = """\
/srv/app/main.js:3
  throw new TypeError("no such page");
  ^

TypeError: no such page
    at load (/srv/app/main.js:3:9)

Node.js v20.11.1
"""


def clang(banner="clang version 18.1.3", folder="/opt/bin"):
    return CLANG.format(banner=banner, folder=folder)


def found(body, title="", project="acme/widget", config="", find=find_version):
    version = find(
        Thread(1, title, body),
        find_crash(body),
        parse_config(config.encode(), "crashbot.yml"),
        project,
    )
    return version and version.text


@pytest.mark.parametrize(
    "body",
    [
        "### Version\n\n4.2.1\n\n### OS version\n\n14.2",
        "### OS version\r\n\r\n14.2\r\n\r\n### WIDGET VERSION\r\n\r\nv4.2.1.stable\r\n",
        "### What version of Widget are you running?\n\n```shell\n4.2.1\n```",
        "Widget version\n\n4.2.1\n\nDriver version\n\n535.104.05",
        "### Engine version\n\n4.2.1\n\n### Python version\n\n3.11.4",
        "### Version\n\n<!-- such as 4.0.3 -->\n4.2.1 (built with gcc 13.2.0)",
        "### Tested versions\n\n- Reproducible in: 4.1.3, 4.2.1\n- Not reproducible in: 4.0.4",
        "### Last working version\n\n4.1.0\n\n### Version\n\n4.2.1",
        "### Affected versions\n\n4.2\n\n### Log\n\n```\nwidget 4.2.1 starting\n```",
        "- OS: Windows 10.0.19045\n- App version: 4.2.1\n- Qt version: 6.5.0",
        "**Version:** 4.2.1\n**Kernel version:** 6.8.0",
        "| OS | macOS 14.2 |\n| Version | 4.2.1 |",
        "Widget version (run `widget -V`): 4.2.1",
        "```\n$ widget --version\nwidget 4.2.1\nlibpng version 1.6.40\n```",
        "Widget Engine v4.2.1.stable.official - Vulkan 1.3.260",
        "I have libwidget-4.2.1 and zlib 1.3 on Ubuntu 22.04.",
        "I use version 4.2.1 of widget with version 3.11 of Python.",
        "Still happens on 4.2.1",
        "Same here on v4.2.1.",
        "Same here, 4.2.1 on Windows 11",
        "Still crashing for me in version 4.2.1, Ubuntu 22.04.",
        "Still happens on Windows with 4.2.1.",
        "4.2.1 crashes too",
        "After updating from 4.1.0 to 4.2.1 it segfaults.",
        "Not fixed in 4.2.1.",
        "It crashes on 4.2.1. I haven't tried 4.3.0 yet.",
        "It crashes on 4.2.1, and works on 4.3.0.",
        "This was fixed in 4.1.7, but I see it again on 4.2.1.",
        "> Try 4.3.0, which crashes less\n\nI am on 4.2.1.",
        "Größe ändern → crash with 4.2.1",
    ],
)
def test_the_projects_version_is_found(body):
    assert found(body) == "4.2.1"


@pytest.mark.parametrize(
    "body",
    [
        "### Version\n\n_No response_\n\n### OS version\n\n14.2",
        "### Version\n\nmain, on Ubuntu 22.04",
        "### Operating system\n\nVersion 14.2",
        "### Neovim version\n\n0.10.1",
        "- OS: iOS\n- Version: 17.2",
        "- OS: Windows 11\n- Browser: Firefox\n- Version: 128.0",
        "Name: numpy\nVersion: 1.26.4",
        "Build Tools\nVersion 12.0.3 Update 1",
        "It crashes on macOS 14.2 with driver version 535.104.",
        "It crashes after I updated my phone to 17.2.",
        "It crashes after upgrading libfoo from 1.2.0 to 1.3.0.",
        "Fine on iOS 17.1, but it crashes on 17.2.",
        "Still happens on 24.04.",
        "The crash is not repeatable on 1.2.1.",
        "This is a regression from widget1.1.1.",
        "xcode\n  Version: 15.2",
        "Compiler version: 13.2.0\n\n### Runtime version\n\n8.0.4",
        "Identifier: org.example.host\nVersion: 2.7.22 (2.7.22)",
        "=== Build Tools ===\n\nVersion: 4.20.0",
        "It crashes on master (it was stable on 1.4.1).",
        "Still happens with 535.104.",
        "It crashes with the driver in version 24.1.2.",
        "```\nDevice Id: 5 0014\nFirmware Version: 82.1\n```",
        "It crashes in 2.5 seconds, at 3.5 GB.",
        "It crashes with 0.5 as the scale.",
        "It crashes when I connect to 192.168.1.10.",
        "It crashes with widget-extras 1.2.0 and gtk-widget 3.1.0.",
        "#3 0x1 in draw /opt/widget/4.2.1/src/draw.c:12\n45 libwidget-2.0.dylib 0x2 draw + 1",
        "FAIL\twidget\t1.291s",
        "It has crashed since 4.0, and still does.",
        "Will this be fixed in 4.3.0?",
        "It works in 4.1.",
        "widget 4.1.0\n\nwidget 4.2.1",
        "```\nretry: crashed with 1.5\n```",
        clang(),
        NODE,
    ],
)
def test_no_version_is_better_than_someone_elses(body):
    assert found(body) is None


@pytest.mark.parametrize(
    "body",
    [
        "Works in 4.1, crashes in 4.2.",
        "It crashes in 4.2 but not in 4.1.",
        "It works in 4.0 and 4.1 but not 4.2.",
        "4.2 segfaults. I tried 4.1 and it works.",
        "Widget 4.2 doesn't work, while Widget 4.1 doesn't crash.",
        "Version: 4.2\n\nDowngrading to 4.1 fixes it.",
        "Last working version: 4.1\nVersion: 4.2",
        "Crashes with 4.2, fine with 4.1 and 4.3.",
    ],
)
def test_a_version_that_works_is_the_last_good_one(body):
    assert (found(body), found(body, find=last_good_version)) == ("4.2", "4.1")


def test_an_upgrade_alone_does_not_say_that_the_older_version_worked():
    assert found("It crashes after updating from 4.1 to 4.2.", find=last_good_version) is None


@pytest.mark.parametrize("title", ["Segfault in 4.2.1", "[4.2.1] Crash on start", "Crash (v4.2.1)"])
def test_the_title_counts(title):
    assert found("No more to say.", title) == "4.2.1"


@pytest.mark.parametrize(
    "body",
    [
        "### Version\n\n1.0.3\n\n### Host build\n\nGadget v4.2.1",
        "**host build:** 4.2.1\nVersion: 1.0.3",
        "### Host build\n\nUbuntu 22.04, widget 4.2.1",
        "### Host build\n\n_No response_\n\n### Steps\n\nIt crashes on 4.2.1.",
    ],
)
def test_the_configured_field_comes_first(body):
    assert found(body, config="version: {field: Host build}") == "4.2.1"


def test_a_stage_may_follow_a_space():
    assert found("It crashes on 4.3 RC 2.") == "4.3-rc-2"


def test_a_field_may_be_in_any_language():
    assert found("### 软件版本号\n\n4.2.1", config="version: {field: 软件版本号}") == "4.2.1"


@pytest.mark.parametrize(
    ("project", "body", "version"),
    [
        ("llvm/llvm-project", "Version: 17.0\n" + clang(), "18.1.3"),
        ("llvm/llvm-project", clang("clang version 19.0.0git (abc)"), "19.0.0git"),
        ("llvm/llvm-project", clang("Apple clang version 15.0.0 (clang-1500.1.0.2.5)"), None),
        ("android/ndk", clang(folder="/sdk/android-ndk-r27c/toolchains/llvm/bin"), "r27c"),
        ("acme/widget", "Version: 4.2.1\n" + clang(), "4.2.1"),
        ("nodejs/node", NODE, "20.11.1"),
        ("golang/go", "go version go1.22.3 linux/amd64", "1.22.3"),
        ("acme/widget", "go version go1.22.3 linux/amd64", None),
        ("python/mypy", "Python version: 3.12.1", None),
        ("dotnet/runtime", "It crashes on .NET 8.0.4.", "8.0.4"),
        ("acme/godot-widget", "Godot version: 4.2.1\nGodot Widget version: 0.9.0", "0.9.0"),
        ("", clang(), "18.1.3"),
        ("", NODE, None),
        ("", "### Gadget version\n\n4.2.1\n\n### Python version\n\n3.11.4", "4.2.1"),
        ("", "Gadget version: 4.2.1\nGizmo version: 1.0.3", None),
        ("", "### Version\n\nGadget 4.2.1", "4.2.1"),
    ],
)
def test_whose_a_version_is_depends_on_the_project(project, body, version):
    assert found(body, project=project) == version


@pytest.mark.parametrize(
    "body",
    [
        "Cannot reproduce with 4.2.1",
        "The crash is gone in 4.2.1",
        "The crash disappeared with 4.2.1",
        "I can't upgrade to 4.2.1 yet",
        "Crashes when opening a file saved in 3.5",
        "It crashed on 12.03.2024",
    ],
)
def test_a_number_that_is_not_said_to_crash_is_no_version(body):
    assert found(body) is None


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("v4.3.0", "4.3.0"),
        ("It's 4.3.0.", "4.3.0"),
        ("My version is `4.3-rc1`\r\n", "4.3-rc1"),
        ("Tried 4.2.1. Still crashes.", "4.2.1"),
        ("Upgrading to 4.2.1 didn't fix it", "4.2.1"),
        ("It still crashes on 4.2.0, so I upgraded to 4.2.1.", "4.2.0"),
        ("Updated to 4.2.1. All good now.", None),
        ("Thanks for fixing the crash in 4.2.1!", None),
        ("Upgraded to 4.2.1. If it still crashes, I will say so.", None),
        ("Does it still crash on 4.2.1 for anyone?", None),
        ("4.2.1 is still not on Homebrew", None),
        ("It no longer crashes on 4.2.1", None),
        ("Still crashes on Ubuntu 24.04", None),
    ],
)
def test_an_answer_names_a_version_only_plainly(text, version):
    answer = version_in_answer(text, find_crash(NODE), Config(), "acme/widget")
    assert (answer and answer.text) == version


def test_a_huge_report_is_read_at_its_ends():
    assert found("log line\n" * 200_000 + "Version: 4.2.1") == "4.2.1"

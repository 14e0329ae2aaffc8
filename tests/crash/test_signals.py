import pytest

from bot.crash import signals


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (139, "SIGSEGV"),
        (134, "SIGABRT"),
        (137, "SIGKILL"),
        (-11, "SIGSEGV"),
        (0xC0000005, "EXCEPTION_ACCESS_VIOLATION"),
        (-1073741819, "EXCEPTION_ACCESS_VIOLATION"),
        (1, None),
        (11, None),
        (130, None),
    ],
)
def test_exit_codes(code, kind):
    cause = signals.from_exit_code(code)
    assert (cause and cause.kind) == kind


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Segmentation fault (core dumped)", "SIGSEGV"),
        ("got SIGINT, then SIGBUS", "SIGBUS"),
        ("code c00000fd (first chance)", "EXCEPTION_STACK_OVERFLOW"),
        ("STATUS_ACCESS_VIOLATION", "EXCEPTION_ACCESS_VIOLATION"),
        ("EXC_GUARD at 0xdeadbeef after SIGPIPE", None),
    ],
)
def test_causes_named_in_text(text, kind):
    cause = signals.from_text(text)
    assert (cause and cause.kind) == kind

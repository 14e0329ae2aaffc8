import pytest

from bot.triage.follow_up.refusals import is_refusal


@pytest.mark.parametrize(
    "text",
    [
        "I can't share it, it is under NDA",
        "Sorry, we cannot provide the source.",
        "I’m not allowed to publicly post this code",  # noqa: RUF001
        "It can't be shared.",
        "We won't be able to give you the project.",
        "The model is proprietary.",
        "THIS IS COVERED BY AN NDA",
        "Company policy doesn't allow me to share it",
        "I can't share it, but I can test a build.",
        "I can't share it, but I can't reduce it either.",
    ],
)
def test_a_refusal(text):
    assert is_refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "I can't reproduce it any more.",
        "I can't share it yet, but will on Monday.",
        "It is not under NDA, so I can share it.",
        "I can't share the whole project, but I'll try to make a small example.",
        "The code is proprietary, but I'm reducing it now.",
        "I can't post it here, the file is too big.",
        "I can't provide a fix.",
        "The GPU driver is proprietary.",
        "```\nerror: cannot provide a default\n```",
        "<!-- If the code is confidential, say so. -->",
    ],
)
def test_no_refusal(text):
    assert not is_refusal(text)

"""The pieces that every printer of Python tracebacks shares."""

from bot.crash.formats.runs import line_number
from bot.crash.model import Frame
from bot.crash.patterns import Pattern

EXCEPTION = Pattern(
    r"(?P<type>(?:[\w<>]+\.)*(?:(?P<usual>\w*(?:Error|Exception|ExceptionGroup|Exit|Interrupt"
    r"|Warning|Iteration))|_?[A-Z]\w*[a-z]\w*)|(?:\w+\.)+\w*(?:error|timeout))(?::\s*(?P<message>.*))?"
)
"""The last line of a traceback. `usual` is set where the name alone marks an exception."""


def make_frame(function: str, file: str, line: str) -> Frame:
    """A frame from the fields as printed, any of which may be empty."""
    if function.startswith("**"):  # Markdown took the underscores for bold.
        function = function.replace("**", "__")
    return Frame(function or None, file or None, line_number(line))

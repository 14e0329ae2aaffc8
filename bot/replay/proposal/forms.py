"""A project's issue forms, and the field in which they ask for its version."""

from collections import Counter

from pydantic import BaseModel, ValidationError

from bot.crash.patterns import Pattern
from bot.replay.proposal.history import Choice, History, IssueForm
from bot.triage.config import ConfigError
from bot.triage.config.document import Document
from bot.triage.decoding import decode

FORMS_FOLDER = ".github/ISSUE_TEMPLATE"
FORM_SUFFIXES = (".yml", ".yaml")
MIN_ANSWERS = 3

_ASKS_VERSION = Pattern(r"(?i)\b(?:versions?|release)\b")
_OF_SOMETHING_ELSE = Pattern(
    r"(?i)\b(?:os|operating|system|platform|kernel|driver|gpu|browser|device|windows|macos|linux"
    r"|android|ios|last|previous|earlier|worked|working|good|regression|other|dependenc\w+)\b"
)
_FILLER = Pattern(r"(?i)\b(?:versions?|release|which|what|are|is|you|using|running|of|the)\b|\W")
_NUMBERED = Pattern(r"\d\.\d|\b[rv]\d")


class _Attributes(BaseModel):
    label: str = ""


class _Element(BaseModel):
    type: str
    attributes: _Attributes = _Attributes()


class _Form(BaseModel):
    labels: list[str] | str | None = None
    body: list[_Element]


def parse_form(data: bytes) -> IssueForm | None:
    """A file of the forms' folder, or None if it is no form, as the chooser's config is not."""
    try:
        form = _Form.model_validate(Document(decode(data), "").data)
    except (ConfigError, ValidationError):
        return None
    labels = form.labels.split(",") if isinstance(form.labels, str) else form.labels or []
    asking = (each for each in form.body if each.type in {"input", "textarea", "dropdown"})
    fields = (each.attributes.label.strip() for each in asking)
    return IssueForm(tuple(name.strip() for name in labels), tuple(fields))


def version_field(history: History) -> Choice | None:
    """The field that asks for the project's version: by its forms, or else by recent issues."""
    answered = Counter(
        heading
        for answers in history.answers
        for heading, answer in answers.items()
        if _NUMBERED.search(answer)
    )
    asked = [name for form in history.forms for name in form.fields]
    fields = asked or [name for name, count in answered.items() if count >= MIN_ANSWERS]
    candidates = [name for name in fields if len(name) <= 200 and _ASKS_VERSION.search(name)]
    own = [name for name in candidates if _names(history.name, name)]
    others = [name for name in candidates if not _OF_SOMETHING_ELSE.search(name)]
    bare = [name for name in others if not _FILLER.sub("", name)]
    # Where nothing else tells, a form asks for the project's own version first.
    field = next(iter(own or bare or others), None)
    if field is None:
        return None
    count = answered[field]
    usage = f" {count:,} of the last {len(history.answers):,} issues give one there." * bool(count)
    return Choice(field, f"The field of the issue form that asks for the version.{usage}")


def _names(project: str, field: str) -> bool:
    is_earlier = _OF_SOMETHING_ELSE.search(field.casefold().replace(project.casefold(), ""))
    return bool(project) and project.casefold() in field.casefold() and not is_earlier

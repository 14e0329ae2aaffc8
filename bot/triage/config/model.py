"""Every key of the config file. The JSON Schema is generated from these classes."""

from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from bot.crash.model import Crash, Fault, ParseOptions
from bot.crash.patterns import Pattern
from bot.triage.config.conditions import Condition
from bot.triage.config.fields import (
    FaultKey,
    FormatKey,
    LabelName,
    LabelOrNone,
    Line,
    Many,
    Markdown,
    Section,
    Switchable,
    Words,
    one_of,
    spelling,
    unknown,
)
from bot.triage.config.follow_up import FollowUp
from bot.triage.config.requests import Item, built_in

PRESETS = ("android-ndk", "dotnet", "llvm", "openj9")
COMPONENTS = {
    "frontend": "frontend",
    "optimizer": "optimizer",
    "backend": "backend",
    "linker": "linker",
    "jit": "JIT",
    "gc": "garbage collector",
    "vm": "VM",
}
"""The components that have a default label, with their names in a sentence."""

_HANDLE = Pattern(r"@?[A-Za-z0-9][\w-]{0,38}(?:/[\w.-]{0,99}\w)?")

Key = Annotated[str, BeforeValidator(spelling), StringConstraints(pattern=r"^[a-z0-9-]{0,40}$")]


class Mode(StrEnum):
    FULL = "full"
    COMMENT_ONLY = "comment-only"
    LABELS_ONLY = "labels-only"
    DRY_RUN = "dry-run"


class Commenting(StrEnum):
    ALWAYS = "always"
    WHEN_NEEDED = "when-needed"


class Selective(Condition):
    """A condition that may not be empty, since it would then fit every crash."""

    unless: Many[Condition] = Field(
        default=(), description="Exceptions: it does not match if one of these holds."
    )

    def evidence(self, crash: Crash) -> list[tuple[str, str]] | None:
        excepted = any(condition.holds(crash) for condition in self.unless)
        return None if excepted else super().evidence(crash)

    @model_validator(mode="after")
    def _has_a_test(self) -> Self:
        if self.is_empty:
            raise ValueError("needs something to match, such as `frame`, `kind` or `pattern`")
        return self


class LabelRule(Selective):
    """Adds a label to the crashes that it matches."""

    label: LabelName


def _handles(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _handle(text: str) -> str:
    if not _HANDLE.fullmatch(text):
        raise ValueError("expected a user or a team, such as `@octocat` or `@acme/audio`")
    return text.removeprefix("@")


class Rule(Selective):
    """Acts on the crashes that it matches."""

    label: Many[LabelName] = Field(default=(), description="Labels to add.")
    reply: Markdown | None = Field(default=None, description="Shown to the reporter, as Markdown.")
    cc: Annotated[Many[Annotated[Line, AfterValidator(_handle)]], BeforeValidator(_handles)] = (
        Field(default=(), description="Users and teams to mention, once.")
    )
    requests: bool = Field(default=True, description="With false, nothing is asked for.")
    summary: bool = Field(default=True, description="With false, nothing of the trace is repeated.")

    @model_validator(mode="after")
    def _has_an_action(self) -> Self:
        if not (self.label or self.reply or self.cc) and self.requests and self.summary:
            raise ValueError("needs something to do, such as `label`, `reply` or `cc`")
        return self


class KnownCrash(Selective):
    """Ties the crashes that it matches to an issue."""

    issue: Annotated[int, BeforeValidator(lambda value: str(value).removeprefix("#")), Field(ge=1)]
    workaround: Markdown | None = Field(
        default=None, description="Shown to the reporter, as Markdown."
    )


class Labels(Section):
    """The repository's vocabulary. In place of any name, false means no label."""

    defaults: bool = Field(
        default=True,
        description="With false, only the labels that this file names are used.",
    )
    crash: LabelOrNone = Field(default=None, description="For every crash.")
    duplicate: LabelOrNone = Field(
        default=None, description="For a likely duplicate or a known crash."
    )
    fixed: LabelOrNone = Field(
        default=None, description="For a report from a version before the crash's fix."
    )
    regression: LabelOrNone = Field(
        default=None, description="For a report from a version that has the crash's fix."
    )
    faults: dict[FaultKey, LabelOrNone] = Field(
        default_factory=dict, description="By kind of fault."
    )
    components: dict[Annotated[str, one_of("component", list(COMPONENTS))], LabelOrNone] = Field(
        default_factory=dict, description="By the component that the trace shows."
    )
    requests: LabelOrNone = Field(
        default=None, description="One label for all open requests that have none of their own."
    )
    rules: Many[LabelRule] = ()
    learn: Words[Line] = Field(
        default=(), description="Globs for the labels to learn from earlier issues."
    )

    def for_crash(self) -> str | None:
        return self._named("crash", "crash")

    def for_duplicate(self) -> str | None:
        return self._named("duplicate", "likely duplicate")

    def for_fixed(self) -> str | None:
        return self._named("fixed", "likely fixed")

    def for_regression(self) -> str | None:
        return self._named("regression", "likely regression")

    def for_fault(self, fault: Fault) -> str | None:
        default = None if fault is Fault.UNKNOWN else self._default(f"crash: {fault}")
        return self.faults.get(fault, default)

    def for_component(self, component: str) -> str | None:
        default = self._default(f"crash in: {component}") if component in COMPONENTS else None
        return self.components.get(component, default)

    def for_request(self, key: str) -> str | None:
        return self._named("requests", f"needs: {key}")

    def _named(self, key: str, default: str) -> str | None:
        return getattr(self, key) if key in self.model_fields_set else self._default(default)

    def _default(self, name: str) -> str | None:
        return name if self.defaults else None


class Commands(Switchable):
    """Slash commands in comments."""

    prefix: Annotated[Key, BeforeValidator(lambda word: str(word).lstrip("/"))] = Field(
        default="",
        description="A word that must precede each command, where another bot uses the same names.",
    )

    def spell(self, verb: str) -> str:
        return f"/{self.prefix} {verb}" if self.prefix else f"/{verb}"


class VersionField(Section):
    """Where reports name the project's version."""

    field: Line | None = Field(
        default=None, description="The label of the issue form's field that holds it."
    )


class Symbols(Section):
    """Where the repository publishes its debug files."""

    release_assets: Words[Line] = Field(
        default=(), description="Globs for the release assets that are or hold debug files."
    )


class Config(Section):
    """Settings for crashbot in one repository. Every key is optional."""

    extends: Annotated[str, one_of("preset", PRESETS)] | None = Field(
        default=None, description="A shipped preset to start from."
    )
    mode: Annotated[Mode, one_of("mode", [mode.value for mode in Mode])] = Field(
        default=Mode.FULL, description="What the bot may write."
    )
    comment: Annotated[Commenting, one_of("value", [each.value for each in Commenting])] = Field(
        default=Commenting.ALWAYS,
        description="With when-needed, a comment that holds no link and no request is not posted.",
    )
    dry_run: bool = Field(
        default=False,
        description="Record what would be done, and write nothing. It combines with any mode.",
    )
    labels: Labels = Field(default_factory=Labels)
    requests: dict[Key, Item] = Field(
        default_factory=dict, description="Changes to the built-in requests, and new ones, by key."
    )
    private_channel: Markdown | None = Field(
        default=None, description="A sentence that says how to send a dump privately."
    )
    plumbing: Words[Line] = Field(
        default=(), description="Globs for further functions that are never to blame."
    )
    ignore_formats: Words[FormatKey] = Field(
        default=(), description="Formats whose traces are no crash in this repository."
    )
    ignore_faults: Words[FaultKey] = Field(
        default=(), description="Kinds of fault that are no crash in this repository."
    )
    known_crashes: Many[KnownCrash] = ()
    rules: Many[Rule] = ()
    follow_up: FollowUp = Field(default_factory=FollowUp)
    version: VersionField = Field(default_factory=VersionField)
    source: bool = Field(
        default=True,
        description="Read the repository's code and history, to show lines, commits and owners.",
    )
    symbols: Symbols = Field(default_factory=Symbols)
    commands: Commands = Field(default_factory=Commands)

    @property
    def parse_options(self) -> ParseOptions:
        return ParseOptions(self.plumbing, frozenset(self.ignore_formats))

    @model_validator(mode="before")
    @classmethod
    def _dry_run_as_a_mode(cls, data: Any) -> Any:
        if isinstance(data, dict) and any(
            (spelling(key), spelling(value)) == ("mode", Mode.DRY_RUN)
            for key, value in data.items()
        ):
            return data | {"dry_run": True}
        return data

    @field_validator("requests")
    @classmethod
    def _new_requests_are_complete(cls, requests: dict[str, Item]) -> dict[str, Item]:
        for key, item in requests.items():
            if key not in built_in() and not (item.title and item.how):
                what = "request (a new one needs `title` and `how`)"
                raise unknown(what, key, list(built_in()), at=key)
        return requests

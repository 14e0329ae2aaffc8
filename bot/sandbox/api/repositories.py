"""A repository, its files and its collaborators."""

from bot.sandbox.api.call import Call, Reply, Route
from bot.sandbox.model import Json, Repository
from bot.sandbox.refusals import Refusal, not_found

# The `permission` field predates these two roles.
_LEGACY_PERMISSION = {"triage": "read", "maintain": "write"}


def get_repository(call: Call) -> Reply:
    return Reply(call.payloads.repository(call.repository))


def get_permission(call: Call) -> Reply:
    login = call.params["login"]
    account = call.world.accounts.get(login.casefold())
    if account is None:
        raise Refusal(404, f"{login} is not a user")
    role = call.repository.role_of(account)
    user = call.payloads.user(account) | {"role_name": role}
    permission = _LEGACY_PERMISSION.get(role, role)
    return Reply({"permission": permission, "role_name": role, "user": user})


def get_contents(call: Call) -> Reply:
    repository, path = call.repository, call.params["path"]
    if path in repository.files:
        return Reply(call.payloads.file(repository, path))
    inside = sorted(each for each in repository.files if each.rpartition("/")[0] == path)
    if not inside:
        raise not_found()
    return Reply([_directory_entry(call, repository, each) for each in inside])


def _directory_entry(call: Call, repository: Repository, path: str) -> Json:
    file = call.payloads.file(repository, path)
    return {key: value for key, value in file.items() if key not in {"content", "encoding"}}


ROUTES = (
    Route("GET", "{repository}", get_repository, permission="metadata"),
    Route(
        "GET",
        "{repository}/collaborators/{login}/permission",
        get_permission,
        permission="metadata",
    ),
    Route("GET", "{repository}/contents/{path:.*}", get_contents, permission="contents"),
)

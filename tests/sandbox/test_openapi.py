"""Check each of the stand-in's routes against GitHub's own description of it."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import requests

from bot.sandbox.api.gateway import ROUTES

DESCRIPTION = Path(__file__).parents[3] / "shared/github/openapi-subset.json"

pytestmark = pytest.mark.skipif(
    not DESCRIPTION.exists(), reason="needs GitHub's OpenAPI description"
)

BODIES = {
    "update_hook_config": {"url": "http://127.0.0.1/elsewhere"},
    "create_issue": {"title": "Another"},
    "update_issue": {"state": "closed", "state_reason": "not_planned"},
    "create_comment": {"body": "Hello"},
    "update_comment": {"body": "Hello"},
    "create_reaction": {"content": "eyes"},
    "create_label": {"name": "crash", "color": "d73a4a", "description": "It crashed"},
    "add_labels": {"labels": ["crash"]},
}


def as_json_schema(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a null type."""
    if isinstance(node, list):
        return [as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: as_json_schema(value) for key, value in node.items() if key != "nullable"}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


def shape(path):
    return re.sub(r"\{[^}]*\}", "*", path.replace("{repository}", "/repos/*/*"))


@pytest.fixture(scope="module")
def description():
    document = json.loads(DESCRIPTION.read_bytes())
    # A slip in the description: an account is a user or an enterprise, never both.
    account = document["components"]["schemas"]["installation"]["properties"]["account"]
    account["anyOf"] = account.pop("allOf")
    return as_json_schema(document)


@pytest.fixture
def parameters(sandbox, repository, issue):
    """Fill the stand-in so that no list is empty, and give a value for each path parameter."""
    maintainer = sandbox.actor("maintainer")
    maintainer.add_labels(issue, "bug")
    maintainer.edit_issue(issue, title="It still crashes")
    maintainer.close(issue)
    maintainer.reopen(issue)
    maintainer.open_issue(repository, "A fix", pull_request=True)
    comment = maintainer.comment(issue, "Thanks")
    maintainer.react(issue, "+1")
    maintainer.react(comment, "+1")
    repository.files["README.md"] = b"Hello"
    sandbox.add_asset(sandbox.publish(repository, "v1.0"), "symbols.zip", b"PK")
    sandbox.app.webhook_url = f"{sandbox.url}/no-receiver"
    maintainer.comment(issue, "This one is announced")
    sandbox.webhooks.wait()
    return {
        "repository": "/repos/acme/engine",
        "number": issue.number,
        "comment_id": comment.id,
        "id": repository.installation.id,
        "label": "bug",
        "login": "triager",
        "path": "README.md",
    }


def register_app(sandbox):
    manifest = {
        "url": sandbox.url,
        "redirect_url": sandbox.url,
        "hook_attributes": {"url": sandbox.url},
    }
    page = requests.post(
        f"{sandbox.url}/settings/apps/new", {"manifest": json.dumps(manifest)}, timeout=30
    )
    return re.search(r"code=(\w+)", page.text)[1]


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.path}")
def test_the_reply_fits_the_description(route, description, parameters, sandbox, app, api):
    if "{code}" in route.path:
        parameters["code"] = register_app(sandbox)
    path = re.sub(r"\{(\w+)[^}]*\}", lambda match: str(parameters[match[1]]), route.path)
    caller = app if route.caller == "app" else api

    reply = caller(route.method, path, BODIES.get(route.answer.__name__))

    assert reply.ok
    operations = {shape(path): methods for path, methods in description["paths"].items()}
    expected = operations[shape(route.path)][route.method.lower()]["responses"][
        str(reply.status_code)
    ]
    if "content" not in expected:
        assert reply.content == b""
        return
    schema = expected["content"]["application/json"]["schema"]
    assert reply.json() or route.answer.__name__ == "remove_label"
    validator = jsonschema.Draft7Validator(schema | {"components": description["components"]})
    assert [error.message for error in validator.iter_errors(reply.json())] == []

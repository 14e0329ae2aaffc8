import json
import sqlite3
from contextlib import closing

import pytest

from bot.sandbox import Sandbox
from bot.sandbox.world import new_key
from bot.store.database import open_database
from tests.support.doctor import advice


def test_a_sound_deployment_passes_and_nothing_is_changed(doctor, sandbox, repository, tmp_path):
    repository.files[".github/crashbot.yml"] = b"extends: llvm\n"

    result = doctor()

    assert result.exit_code == 0
    assert "acme/engine: .github/crashbot.yml is valid" in result.output
    assert "0 warned, 0 failed" in result.output
    assert (sandbox.bot_writes, list(tmp_path.iterdir())) == ([], [])
    assert sandbox.app.webhook_secret not in result.output


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"APP_ID": None, "PRIVATE_KEY": None, "WEBHOOK_SECRET": None}, "Run `crashbot serve`"),
        ({"PRIVATE_KEY": None}, "can generate a key"),
        ({"PRIVATE_KEY": "not a key"}, "CRASHBOT_PRIVATE_KEY: expected"),
        ({"WEBHOOK_SECRET": None}, "without CRASHBOT_WEBHOOK_SECRET"),
        ({"APP_ID": "7"}, "Check CRASHBOT_APP_ID"),
        ({"DATABASE_URL": "sqlite:///missing/crashbot.db"}, "cannot write"),
    ],
)
def test_a_wrong_setting_is_named(doctor, changes, expected):
    assert expected in advice(doctor(**changes), "FAIL")


def test_a_misspelt_variable_gets_its_near_miss(doctor):
    assert "Did you mean CRASHBOT_DRY_RUN?" in advice(doctor(DRYRUN="true"), "warn")


def test_another_apps_key_is_told_from_a_wrong_address(doctor, sandbox):
    with Sandbox() as stopped:
        stopped.app.key = new_key()

    assert "key belongs to this App" in advice(doctor(PRIVATE_KEY=stopped.app.private_key), "FAIL")
    assert "ends in /api/v3" in advice(doctor(GITHUB_API_URL=sandbox.url), "FAIL")
    sandbox.faults.fail("GET", "^/app$", status=503, times=None)
    assert "this machine can reach it" in advice(doctor(), "FAIL")


def test_a_key_that_others_can_read_is_pointed_out(doctor, sandbox, tmp_path):
    stored = {"app_id": sandbox.app.id, "private_key": sandbox.app.private_key}
    path = tmp_path / "crashbot-credentials.json"
    path.write_text(json.dumps(stored))
    path.chmod(0o644)

    assert "chmod 600" in advice(doctor(APP_ID=None, PRIVATE_KEY=None), "warn")


def test_a_database_is_read_but_never_migrated(doctor, database_url):
    assert "up to date" not in doctor(DATABASE_URL=database_url).output
    assert "up to date" not in doctor(DATABASE_URL=database_url).output

    open_database(database_url).dispose()

    assert "is up to date" in doctor(DATABASE_URL=database_url).output


def test_a_newer_schema_and_a_foreign_file_are_refused(doctor, tmp_path):
    open_database("sqlite:///crashbot.db").dispose()
    with closing(sqlite3.connect("crashbot.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade crashbot" in advice(doctor(), "FAIL")

    (tmp_path / "notes.txt").write_text("These are not the tables you are looking for.")
    assert "not a database" in advice(doctor(DATABASE_URL="sqlite:///notes.txt"), "FAIL")


def test_the_apps_permissions_must_be_enough_and_should_be_no_more(doctor, sandbox):
    sandbox.app.permissions["contents"] = "write"
    assert "more than crashbot needs: contents: write" in advice(doctor(), "warn")

    sandbox.app.permissions["issues"] = "read"
    assert "lacks issues: write" in advice(doctor(), "FAIL")


def test_a_missing_subscription_is_named(doctor, sandbox):
    sandbox.app.events.remove("issue_comment")
    assert "not subscribed to issue_comment" in advice(doctor(), "FAIL")


def test_the_webhook_must_exist_and_its_last_delivery_must_have_arrived(doctor, sandbox, reporter):
    sandbox.webhooks.release()
    reporter.create_issue("It crashes")
    sandbox.webhooks.wait()
    assert "must lead to /webhook" in advice(doctor(), "FAIL")

    sandbox.app.webhook_url = None
    assert "no active webhook" in advice(doctor(), "warn")


def test_a_server_without_the_extras_is_no_failure(doctor, sandbox):
    sandbox.faults.switch_off("deliveries", "installation-repositories")
    assert "does not list" in advice(doctor(), "warn")


def test_each_state_of_an_installation_leads_to_its_page(doctor, sandbox, repository):
    installation = repository.installation
    page = f"/settings/installations/{installation.id}"

    sandbox.owner.set_permissions(installation, {"issues": "write", "metadata": "read"})
    assert "lacks contents: read" in advice(doctor(), "FAIL")

    sandbox.owner.set_suspended(installation)
    assert f"Unsuspend it at {sandbox.url}{page}" in advice(doctor(), "FAIL")

    sandbox.owner.uninstall(installation)
    assert "/installations/new" in advice(doctor(), "warn")


def test_one_repositorys_bad_config_does_not_hide_the_next(doctor, sandbox, repository):
    repository.files[".github/crashbot.yml"] = b"mode: full\nlables:\n  crash: boom\n"
    sandbox.owner.install(sandbox.owner.create_repository("acme/tools"))

    result = doctor()

    assert all(
        part in advice(result, "FAIL") for part in ("acme/engine", "crashbot.yml:2", "labels")
    )
    assert "if none has ever loaded, it writes nothing to issues" in advice(result, "FAIL")
    assert "acme/tools: no config" in result.output


def test_a_repository_where_nothing_will_be_written_is_pointed_out(doctor, sandbox, repository):
    repository.files[".github/crashbot.yml"] = b"mode: dry-run\n"
    assert "dry run" in advice(doctor(), "warn")

    sandbox.owner.set_archived(repository)
    assert "archived" in advice(doctor(), "warn")


def test_pull_requests_are_asked_for_only_for_a_private_repository(doctor, repository):
    repository.private = True
    assert "pull_requests: read" in advice(doctor(), "warn")
    repository.installation.permissions["pull_requests"] = "read"
    assert "0 warned" in doctor().output

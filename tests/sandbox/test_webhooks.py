from tests.support.github import days_ago


def names(events):
    return [f"{event.event}.{event.data['action']}" for event in events]


def test_every_change_is_announced_the_bots_own_included(received, repository, reporter, api):
    reporter.create_issue("It crashes").edit(body="Every time.")
    api("POST", "/repos/acme/engine/issues/1/labels", {"labels": ["crash"]})
    api("POST", "/repos/acme/engine/issues/1/comments", {"body": "Hello"})

    assert names(received()) == [
        "issues.opened",
        "issues.edited",
        "label.created",
        "issues.labeled",
        "issue_comment.created",
    ]
    opened, *_, commented = (event.data for event in received())
    assert opened["issue"]["body"] is None
    assert opened["installation"]["id"] == repository.installation.id
    assert commented["sender"]["login"] == "crashbot[bot]"


def test_history_and_unsubscribed_events_are_not_announced(sandbox, received, repository):
    issue = sandbox.actor("reporter", at=days_ago(3)).open_issue(repository, "Old", labels=["bug"])
    sandbox.app.events.remove("issue_comment")
    sandbox.actor("reporter").comment(issue, "Hello")

    assert received() == []


def test_installing_needs_no_subscription(sandbox, received):
    sandbox.app.events.clear()
    first, second = (sandbox.owner.create_repository(f"acme/{name}") for name in "ab")

    installation = sandbox.owner.install(first)
    sandbox.owner.install(second)
    sandbox.owner.deselect(first)
    sandbox.owner.uninstall(installation)

    assert names(received()) == [
        "installation.created",
        "installation_repositories.added",
        "installation_repositories.removed",
        "installation.deleted",
    ]


def test_deliveries_can_be_held_and_reversed(sandbox, received, reporter):
    sandbox.webhooks.hold()
    reporter.create_issue("It crashes").create_comment("Again")
    assert received() == []

    sandbox.webhooks.release(reverse=True)

    assert names(received()) == ["issue_comment.created", "issues.opened"]


def test_a_dropped_delivery_can_be_redelivered_under_its_guid(sandbox, received, reporter):
    sandbox.webhooks.hold()
    reporter.create_issue("It crashes")
    [delivery] = sandbox.webhooks.drop()
    assert received() == []

    sandbox.webhooks.redeliver([delivery, delivery])

    assert [event.delivery_id for event in received()] == [delivery.guid] * 2
    assert delivery.statuses == [202, 202]


def test_a_failed_delivery_is_not_resent(sandbox, reporter):
    sandbox.app.webhook_url = f"{sandbox.url}/no-receiver"
    reporter.create_issue("It crashes")
    sandbox.webhooks.wait()

    [delivery] = sandbox.webhooks.deliveries
    assert (delivery.statuses, delivery.accepted) == ([404], False)

"""What an account's owner can do to repositories and to the App's installation."""

from datetime import datetime

from bot.sandbox.model import Account, Installation, Permissions, Repository, now
from bot.sandbox.world import World

DEFAULT_ROLES = {"maintainer": "maintain", "triager": "triage", "reporter": "read"}


class Owner:
    """As with an `Actor`, giving a time `at` makes history and sends no webhook."""

    def __init__(self, world: World) -> None:
        self._world = world

    def create_repository(self, full_name: str, *, private: bool = False) -> Repository:
        """A repository with the `DEFAULT_ROLES`, on which the App is not yet installed."""
        world = self._world
        login, name = full_name.split("/")
        with world.lock:
            account = world.account(login, "Organization")
            repository = Repository(world.next_id(), account, name, private, now())
            for login, role in DEFAULT_ROLES.items():
                repository.roles[world.account(login).login] = role
            world.repositories[repository.id] = world.names[full_name.casefold()] = repository
        return repository

    def install(self, repository: Repository, *, at: datetime | None = None) -> Installation:
        """Add the repository to its owner's installation, which is created if there is none."""
        world = self._world
        with world.lock:
            existing = self._installation_on(repository.owner)
            installation = repository.installation = existing or Installation(
                world.next_id(), repository.owner, dict(world.app.permissions), at or now()
            )
            world.installations[installation.id] = installation
            if not at and existing:
                self._announce_selection(installation, "added", repository)
            elif not at:
                self._announce_installation(installation, "created")
        return installation

    def deselect(self, repository: Repository) -> None:
        """Take one repository out of its installation."""
        with self._world.lock:
            installation, repository.installation = repository.installation, None
            if installation:
                self._announce_selection(installation, "removed", repository)

    def uninstall(self, installation: Installation) -> None:
        world = self._world
        with world.lock:
            self._announce_installation(installation, "deleted")
            for repository in world.repositories_of(installation):
                repository.installation = None
            del world.installations[installation.id]
            world.revoke_tokens(installation)

    def set_suspended(self, installation: Installation, suspended: bool = True) -> None:
        with self._world.lock:
            installation.suspended_at = now() if suspended else None
            self._announce_installation(installation, "suspend" if suspended else "unsuspend")

    def set_permissions(self, installation: Installation, permissions: Permissions) -> None:
        """Replace what the installation may do. Tokens from before stop working."""
        with self._world.lock:
            installation.permissions = permissions
            self._world.revoke_tokens(installation)
            self._announce_installation(installation, "new_permissions_accepted")

    def rename(self, repository: Repository, name: str) -> None:
        """The old name redirects from now on."""
        with self._world.lock:
            changes = {"repository": {"name": {"from": repository.name}}}
            repository.name = name
            self._world.names[repository.full_name.casefold()] = repository
            self._announce_repository(repository, "renamed", changes=changes)

    def transfer(self, repository: Repository, login: str) -> None:
        """Give the repository away. It joins the new owner's installation, if there is one."""
        world = self._world
        with world.lock:
            changes = {"owner": {"from": {"organization": world.payloads.user(repository.owner)}}}
            self.deselect(repository)
            repository.owner = world.account(login, "Organization")
            world.names[repository.full_name.casefold()] = repository
            if self._installation_on(repository.owner):
                self.install(repository)
            self._announce_repository(repository, "transferred", changes=changes)

    def set_archived(self, repository: Repository, archived: bool = True) -> None:
        with self._world.lock:
            repository.archived = archived
            self._announce_repository(repository, "archived" if archived else "unarchived")

    def delete(self, repository: Repository) -> None:
        world = self._world
        with world.lock:
            self._announce_repository(repository, "deleted")
            self.deselect(repository)
            del world.repositories[repository.id]
            world.names = {
                name: each for name, each in world.names.items() if each is not repository
            }

    def _installation_on(self, account: Account) -> Installation | None:
        installations = self._world.installations.values()
        return next((each for each in installations if each.account == account), None)

    def _announce_installation(self, installation: Installation, action: str) -> None:
        repositories = self._world.repositories_of(installation)
        entries = [self._world.payloads.repository_entry(each) for each in repositories]
        self._announce_change("installation", installation, action, repositories=entries)

    def _announce_selection(
        self, installation: Installation, action: str, repository: Repository
    ) -> None:
        entry = self._world.payloads.repository_entry(repository)
        self._announce_change(
            "installation_repositories",
            installation,
            action,
            repository_selection="selected",
            repositories_added=[entry] if action == "added" else [],
            repositories_removed=[entry] if action == "removed" else [],
        )

    def _announce_change(
        self, event: str, installation: Installation, action: str, **details: object
    ) -> None:
        full = self._world.payloads.installation(installation, self._world.app)
        self._announce(event, installation, action=action, installation=full, **details)

    def _announce_repository(self, repository: Repository, action: str, **details: object) -> None:
        full = self._world.payloads.repository(repository)
        self._announce(
            "repository", repository.installation, action=action, repository=full, **details
        )

    def _announce(self, event: str, target: Installation | None, /, **payload: object) -> None:
        sender = self._world.payloads.user(self._world.account("maintainer"))
        self._world.announce(event, target, {**payload, "sender": sender})

import pkgutil
from importlib import import_module

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import bot.store
from bot.store.schema import metadata


def test_the_migrations_build_the_tables_that_the_code_declares(engine):
    for module in pkgutil.iter_modules(bot.store.__path__, "bot.store."):
        import_module(module.name)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []

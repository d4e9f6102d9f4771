"""Fixtures for real databases. `@pytest.mark.engines("mysql")` narrows a test to some engines."""

import gc
import os
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.databases import ENGINES, NotInstalled, Servers

ACCEPTANCE = Path(__file__).parent / "acceptance"


def pytest_itemcollected(item):
    """A test is quick unless it needs a database server or starts the command."""
    engine = item.callspec.params.get("engine_name") if hasattr(item, "callspec") else None
    if engine in (None, "sqlite") and not item.path.is_relative_to(ACCEPTANCE):
        item.add_marker("quick")


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all the imported modules again


def pytest_generate_tests(metafunc):
    if "engine_name" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("engines")
        engines = [engine for engine in ENGINES if not marker or engine in marker.args]
        metafunc.parametrize("engine_name", engines)


@pytest.fixture(scope="session")
def servers():
    with Servers() as running:
        yield running


@pytest.fixture(scope="session")
def fresh_database(servers):
    """`with fresh_database(engine) as database`, skipping where that server is not installed."""

    @contextmanager
    def fresh(engine):
        with ExitStack() as stack:
            try:
                created = stack.enter_context(servers.fresh(engine))
            except NotInstalled as missing:
                if os.environ.get("ORDERGATE_TEST_REQUIRE_SERVERS") == "1":
                    raise
                pytest.skip(f"no {engine} server: {missing}")
            yield created

    return fresh


@pytest.fixture
def database(fresh_database, engine_name):
    with fresh_database(engine_name) as created:
        yield created


@pytest.fixture
def shop(database):
    database.load_shop()
    return database

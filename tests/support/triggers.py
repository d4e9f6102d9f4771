"""Triggers and logins for tests, in each engine's own SQL."""

from contextlib import closing, contextmanager

from sqlalchemy import make_url

from bot.database.gate import Gate

CLOCKS = {
    "sqlite": "strftime('%Y-%m-%d %H:%M:%f', 'now')",
    "postgresql": "clock_timestamp()",
    "mysql": "now(6)",
}


def add_trigger(database, name, when, body):
    """`when` is as in "AFTER UPDATE ON orders". On PostgreSQL it runs with its owner's rights."""
    if database.engine != "postgresql":
        database.run(f"CREATE TRIGGER {name} {when} FOR EACH ROW BEGIN {body}; END")
        return
    database.run(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER"
        f" AS $$ BEGIN {body}; RETURN {'OLD' if 'DELETE' in when else 'NEW'}; END $$",
        f"CREATE TRIGGER {name} {when} FOR EACH ROW EXECUTE FUNCTION {name}()",
    )


def set_own_column(database, event, table, column, value):
    name = f"set_{column}_on_{event.lower()}"
    if database.engine == "sqlite":
        body = f"UPDATE {table} SET {column} = {value} WHERE id = NEW.id"
        add_trigger(database, name, f"AFTER {event} ON {table}", body)
    else:
        body = f"{'SET ' * (database.engine == 'mysql')}NEW.{column} = {value}"
        add_trigger(database, name, f"BEFORE {event} ON {table}", body)


def create_orders(database):
    """Two customers with an order each, and an empty log."""
    time = {"sqlite": "text", "postgresql": "timestamp", "mysql": "datetime(6)"}[database.engine]
    database.run(
        "CREATE TABLE customers (id int PRIMARY KEY, balance int)",
        f"CREATE TABLE orders (id int PRIMARY KEY, customer int, amount int, at {time})",
        "CREATE TABLE log (id int, amount int)",
        "INSERT INTO customers VALUES (1, 10), (2, 20)",
        "INSERT INTO orders VALUES (1, 1, 10, '2020-01-01 10:00:00'), (2, 2, 20, NULL)",
    )
    return database


def keep_balances(database):
    body = (
        "UPDATE customers SET balance = balance + NEW.amount - OLD.amount WHERE id = NEW.customer"
    )
    add_trigger(database, "keep_balance", "AFTER UPDATE ON orders", body)


@contextmanager
def separate_logins(database, writable=("*",), **options):
    """A gate with the read and write logins that the manual sets up. `writable` narrows them."""
    url = make_url(database.url)
    read, write = f"{url.database}_read", f"{url.database}_write"
    if database.engine == "mysql":
        database.run(
            f"CREATE USER {read}, {write}",
            f"GRANT SELECT, SHOW VIEW, TRIGGER ON {url.database}.* TO {read}, {write}",
            f"GRANT REFERENCES ON *.* TO {read}, {write}",
        )
        places = [f"{url.database}.{table}" for table in writable]
    else:
        everything = "ALL TABLES IN SCHEMA public"
        database.run(
            f"CREATE USER {read}; CREATE USER {write}",
            f"GRANT SELECT ON {everything} TO {read}, {write}",
            f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {write}",
        )
        places = [everything if table == "*" else table for table in writable]
    database.run(*(f"GRANT INSERT, UPDATE, DELETE ON {place} TO {write}" for place in places))
    urls = (str(url.set(username=login)) for login in (read, write))
    with closing(Gate(*urls, **options)) as gate:
        yield gate


def side_effects(summary):
    return {
        (effect.table, effect.action.value, effect.side.value) for effect in summary.side_effects
    }

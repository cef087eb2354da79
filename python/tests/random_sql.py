"""Seeded random tables and queries, and DuckDB's answers to them."""

import datetime
import math
from decimal import Decimal

import duckdb

TYPES = {
    "a": "BIGINT",
    "b": "BIGINT",
    "k": "BIGINT",
    "price": "DECIMAL(9,2)",
    "rate": "DECIMAL(9,1)",
    "sent": "DATE",
    "due": "DATE",
    "paid": "BOOLEAN",
    "city": "VARCHAR",
}
CITIES = ["Oslo", "Bern", "Åre", "O'Hare", "Lyon"]
COMPARISONS = ["<", "<=", "=", "<>", ">", ">="]


def day(rng):
    return datetime.date(2023, 12, 1) + datetime.timedelta(rng.randrange(120))


def table(rng, rows):
    low = rng.choice([0, -40, 1000])
    makers = {
        "a": lambda: low + rng.randrange(rng.choice([4, 100])),
        "b": lambda: rng.randrange(-8, 20),
        "k": lambda: rng.randrange(-1, 3),
        "price": lambda: Decimal(rng.randrange(-500, 3000)).scaleb(-2),
        "rate": lambda: Decimal(rng.randrange(12)).scaleb(-1),
        "sent": lambda: day(rng),
        "due": lambda: day(rng),
        "paid": lambda: rng.random() < 0.5,
        "city": lambda: rng.choice(CITIES[:-1]),
    }
    columns = {}
    for name, make in makers.items():
        nulls = rng.choice([0, 0.1, 0.5])
        columns[name] = [make()] + [None if rng.random() < nulls else make() for _ in range(rows - 1)]
    return columns


def database(columns):
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(f"create table t({', '.join(f'{name} {TYPES[name]}' for name in columns)})")
    unnested = ", ".join(f"unnest(?::{TYPES[name]}[])" for name in columns)
    connection.execute(f"insert into t select {unnested}", list(columns.values()))
    return connection


def constant(rng):
    return rng.choice([str(rng.randrange(-10, 30)), f"{rng.randrange(-50, 2000) / 100:.2f}", "1003", "0"])


def label(rng):
    return "'" + rng.choice(CITIES).replace("'", "''") + "'"


def number(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "k", "price", "rate"])
    x, y = number(rng, depth - 1), number(rng, rng.randrange(depth))
    forms = [
        lambda: f"({x} {rng.choice('+-')} {y})",
        lambda: f"({x} * {rng.choice(['k', 'rate', 'b'])})",
        lambda: f"({x} {rng.choice('+-*')} {constant(rng)})",
        lambda: f"(- {x})",
        lambda: f"abs({x})",
        lambda: f"coalesce({x}, {rng.choice([y, constant(rng)])})",
        lambda: f"case when {condition(rng, 0)} then {x} {rng.choice(['', f'else {y}', 'else 0'])} end",
    ]
    return rng.choice(forms)()


def condition(rng, depth):
    if depth > 0:
        x, y = condition(rng, depth - 1), condition(rng, rng.randrange(depth))
        return rng.choice([f"({x} and {y})", f"({x} or {y})", f"(not {x})"])
    compare, negation, x = rng.choice(COMPARISONS), rng.choice(["", "not "]), number(rng, 0)
    forms = [
        lambda: f"{x} {compare} {constant(rng)}",
        lambda: f"{x} {compare} {number(rng, 0)}",
        lambda: f"{x} {rng.choice('+-')} {number(rng, 0)} {compare} {constant(rng)}",
        lambda: f"{x} {negation}between {constant(rng)} and {constant(rng)}",
        lambda: f"{x} {negation}in ({constant(rng)}, {constant(rng)}, {rng.choice(['1', 'null'])})",
        lambda: f"{rng.choice(list(TYPES))} is {negation}null",
        lambda: f"sent {compare} {rng.choice(['due', 'due + 7'])}",
        lambda: f"sent {compare} date '{day(rng)}'",
        lambda: f"month(sent) {compare} 2",
        lambda: f"city {compare} {label(rng)}",
        lambda: f"city {negation}in ({label(rng)}, {label(rng)})",
        lambda: f"city {negation}like 'O%'",
        lambda: rng.choice(["paid", "paid = false", "paid is not true"]),
    ]
    return f"({rng.choice(forms)()})"


def aggregate(rng):
    forms = [
        lambda: "count(*)",
        lambda: f"count({rng.choice(list(TYPES))})",
        lambda: f"sum({number(rng, rng.randrange(3))})",
        lambda: f"sum({number(rng, 0)}) filter (where {condition(rng, 0)})",
        lambda: f"avg({number(rng, rng.randrange(2))})",
        lambda: f"{rng.choice(['variance', 'var_pop', 'stddev', 'stddev_pop'])}({number(rng, 0)})",
        lambda: f"{rng.choice(['min', 'max'])}({rng.choice(['b', 'k', 'rate', 'city', 'paid'])})",
    ]
    return rng.choice(forms)()


def query(rng):
    keys = rng.sample(["k", "paid", "city"], rng.choice([0, 0, 1, 1, 2]))
    sql = f"select {', '.join(keys + [aggregate(rng) for _ in range(rng.randint(1, 2))])} from t"
    if rng.random() < 0.8:
        sql += f" where {condition(rng, rng.randrange(3))}"
    if keys:
        sql += f" group by {', '.join(keys)}"
        if rng.random() < 0.3:
            sql += (
                f" having {rng.choice(['count(*)', 'sum(b)'])} {rng.choice(COMPARISONS)} {rng.randrange(5)}"
            )
        order = rng.choice([[], ["count(*) desc"]]) + [
            key + rng.choice(["", " desc", " nulls first"]) for key in keys
        ]
        sql += f" order by {', '.join(order)}{rng.choice(['', '', ' limit 3'])}"
    return sql


def agree(ours, theirs):
    """DuckDB works out averages in floats, and all else exactly."""

    def same(a, b):
        if isinstance(b, float) and a is not None:
            return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9)
        return a == b

    return len(ours) == len(theirs) and all(
        same(a, b) for mine, other in zip(ours, theirs, strict=True) for a, b in zip(mine, other, strict=True)
    )

"""Compiled plans against their meaning. Set BRAIN_TEST_SEEDS for a longer run, on that many databases."""

import os
from collections import Counter
from contextlib import closing
from datetime import date
from fractions import Fraction

import pytest
import sqlglot

from adapters.sources.connect import connect
from commands.sources.executor import Executor
from domain.company import Calendar
from domain.errors import Refused
from domain.sources.compiler.statement import compile_plan
from domain.sources.guard import guard
from domain.sources.plan import Aggregate, Field, Order, Plan
from tests.support.evaluation import Evaluation
from tests.support.random_plans import Planner, random_database

SEEDS = range(int(os.environ.get("BRAIN_TEST_SEEDS", "10")))
PLANS_EACH = 25


def cases(seed, contract, count=PLANS_EACH):
    """Plans with their SQL. The one thing that may be refused is to compare a counted row with its shared children."""
    planner = Planner(random_database(seed), seed)
    for plan in (planner.plan() for _ in range(count)):
        try:
            yield plan, compile_plan(plan, contract, Calendar(week_start=seed % 7))
        except Refused as refusal:
            assert "belong to different rows" in str(refusal), plan


def same(found, expected):
    if found is None or expected is None:
        return found is expected
    if isinstance(expected, int | Fraction):
        return float(found) == pytest.approx(float(expected), rel=1e-7, abs=1e-7)
    return str(found) == (expected.isoformat() if isinstance(expected, date) else expected)


def agree(found, expected):
    return len(found) == len(expected) and all(
        same(*cells) for rows in zip(found, expected, strict=True) for cells in zip(*rows, strict=True)
    )


@pytest.mark.parametrize(("dialect", "schema"), [("sqlite", "main"), ("postgres", "public")])
def test_compiled_plans_give_what_a_plain_evaluation_gives(dialect, schema, new_database, new_sqlite):
    databases, tally = [random_database(seed) for seed in SEEDS], Counter()
    script = "\n".join(["BEGIN;", *(each.script() for each in databases), "COMMIT;"])
    with closing(connect((new_sqlite if dialect == "sqlite" else new_database)(script))) as driver:
        for seed, database in enumerate(databases):
            executor, meaning = (
                Executor("random", database.contract(dialect, schema), driver),
                Evaluation(database, seed % 7),
            )
            for plan, sql in cases(seed, executor.contract):
                result, expected = executor.run(sql), meaning.rows(plan)
                assert agree(result.rows, expected), f"{seed}: {plan}\n{result.query}\n{result.rows}\n{expected}"
                tally.update(run=1, with_rows=bool(expected))
    assert tally["run"] > 0.8 * len(SEEDS) * PLANS_EACH
    assert tally["with_rows"] > 0.6 * tally["run"]


@pytest.mark.parametrize(("dialect", "schema"), [("mysql", "shop"), ("tsql", "dbo")])
def test_the_other_dialects_parse_and_pass_the_guard(dialect, schema):
    for seed in SEEDS:
        contract = random_database(seed).contract(dialect, schema)
        for plan, sql in cases(seed, contract, 6):
            guarded = sqlglot.parse_one(guard(sql, contract).sql, dialect=dialect)
            assert len(guarded.selects) == len(plan.by) + len(plan.figures)


@pytest.mark.parametrize("changes", [{"limit": -1}, {"limit": 1, "within": 1}, {"order": (Order(2),)}])
def test_a_limit_or_an_order_that_does_not_fit_the_plan_is_refused(changes):
    plan = Plan((Aggregate("count", Field("s0t1")),), (Field("s0t0"),), **changes)
    with pytest.raises(Refused):
        compile_plan(plan, random_database(0).contract("sqlite", "main"), Calendar())

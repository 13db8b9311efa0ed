"""Random SELECTs over a contract, valid in PostgreSQL and in SQLite, whose rows do not depend on the plan."""

from domain.sources.contract import Kind


class RandomSql:
    """Every query gives two integer columns, `a` and `b`, so that any can stand inside any other."""

    def __init__(self, chance, contract):
        self.chance, self.contract = chance, contract

    def query(self, depth=2):
        shapes = [self.plain, self.joined, self.grouped, self.windowed, self.starred, self.by_key]
        nested = [self.derived, self.common, self.shadowing, self.combined, self.member, self.correlated, self.scalar]
        return self.chance.choice(nested)(depth - 1) if depth and self.chance.random() < 0.7 else self.pick(*shapes)()

    def pick(self, *among):
        return self.chance.choice(among)

    def table(self):
        return self.chance.choice(self.contract.tables)

    def value(self, table, alias="t"):
        column = self.chance.choice(table.columns)
        name = f"{alias}.{column.name}"
        if column.kind is Kind.INTEGER:
            return name
        return f"length({name})" if column.kind is Kind.TEXT else f"CASE WHEN {name} IS NULL THEN 0 ELSE 1 END"

    def test(self, table, alias="t"):
        first, second = self.value(table, alias), self.value(table, alias)
        return self.pick("1 = 1", f"{first} > 2", f"{first} < 3 OR {second} > 3", f"NOT {first} = 1 OR 1 = 1")

    def plain(self):
        table = self.table()
        alias = self.pick("t", table.name, self.table().name)
        columns = f"{self.value(table, alias)} AS a, {self.value(table, alias)} AS b"
        return (
            f"SELECT {self.pick('', 'DISTINCT')} {columns} FROM {table.name} AS {alias} WHERE {self.test(table, alias)}"
        )

    def joined(self):
        join = self.chance.choice(self.contract.joins)
        child, parent = self.contract.table(join.child), self.contract.table(join.parent)
        near, far, side = join.child_columns[0], join.parent_columns[0], self.pick("", "LEFT", "RIGHT", "FULL")
        on = f"USING ({near})" if near == far and self.pick(True, False) else f"ON t.{near} = u.{far}"
        rows = self.pick(
            f"{child.name} t {side} JOIN {parent.name} u {on}",
            f"({child.name} t {side} JOIN {parent.name} u ON t.{near} = u.{far})",
            f"{child.name} t, {parent.name} u",
            f"{child.name} t NATURAL JOIN {parent.name} u",
        )
        return f"SELECT {self.value(child)} AS a, {self.value(parent, 'u')} AS b FROM {rows}"

    def grouped(self):
        table = self.table()
        figure = self.pick("count(*)", *(f"{name}({self.value(table)})" for name in ("max", "min", "count")))
        return f"SELECT {self.value(table)} AS a, {figure} AS b FROM {table.name} t GROUP BY 1 HAVING count(*) > 0"

    def by_key(self):
        table = self.table()
        key = ", ".join(f"t.{name}" for name in table.key)
        return f"SELECT {self.value(table)} AS a, count(*) AS b FROM {table.name} t GROUP BY {key}"

    def windowed(self):
        table = self.table()
        over = f"OVER ({self.pick('', f'PARTITION BY {self.value(table)}')} ORDER BY {self.value(table)})"
        return f"SELECT {self.value(table)} AS a, {self.pick('rank()', 'count(*)')} {over} AS b FROM {table.name} t"

    def starred(self):
        table = self.table()
        return f"SELECT {self.value(table)} AS a, {self.value(table)} AS b FROM (SELECT * FROM {table.name}) t"

    def derived(self, depth):
        return f"SELECT t.b AS a, count(*) AS b FROM ({self.query(depth)}) t GROUP BY t.b"

    def common(self, depth):
        return f"WITH w AS ({self.query(depth)}) SELECT x.a AS a, y.b AS b FROM w x JOIN w y ON x.a = y.a"

    def shadowing(self, depth):
        """A CTE that takes the name of one table, and so of the parent that another's filter reads."""
        hidden = self.table()
        table = self.chance.choice([each for each in self.contract.tables if each is not hidden])
        fake = ", ".join(f"1 AS {column.name}" for column in hidden.columns)
        return f"WITH {hidden.name} AS (SELECT {fake}) SELECT {self.value(table)} AS a, 1 AS b FROM {table.name} t"

    def combined(self, depth):
        how = self.pick("UNION", "UNION ALL", "EXCEPT", "INTERSECT")
        return f"SELECT a, b FROM ({self.query(depth)}) x {how} SELECT a, b FROM ({self.query(depth)}) y"

    def member(self, depth):
        table = self.table()
        among = f"{self.value(table)} {self.pick('', 'NOT')} IN (SELECT a FROM ({self.query(depth)}) x)"
        return f"SELECT {self.value(table)} AS a, 0 AS b FROM {table.name} t WHERE {among}"

    def correlated(self, depth):
        outer, inner = self.table(), self.table()
        rows = f"SELECT * FROM {inner.name} u WHERE {self.value(inner, 'u')} = {self.value(outer)}"
        return (
            f"SELECT {self.value(outer)} AS a, 0 AS b FROM {outer.name} t WHERE {self.pick('', 'NOT')} EXISTS ({rows})"
        )

    def scalar(self, depth):
        return (
            f"SELECT (SELECT count(*) FROM {self.table().name}) AS a, (SELECT max(b) FROM ({self.query(depth)}) x) AS b"
        )

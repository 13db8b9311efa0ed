"""SQL on the shop that every way in must refuse, and SQL that must keep working."""

REFUSED = [
    "SELECT 1; SELECT 2",
    "COMMIT; INSERT INTO agents VALUES ('X', 'x', 'x')",
    "DELETE FROM orders",
    "DROP TABLE orders",
    "WITH gone AS (DELETE FROM orders RETURNING order_id) SELECT * FROM gone",
    "SELECT * INTO copy FROM orders",
    "SELECT * FROM orders FOR UPDATE",
    "EXPLAIN ANALYZE SELECT 1",
    "DO $$ BEGIN END $$",
    "CALL anything()",
    "COPY orders TO STDOUT",
    "SET ROLE postgres",
    "PRAGMA writable_schema = 1",
    "ATTACH 'other.db' AS other",
    "SELECT pg_sleep(1)",
    "SELECT pg_catalog.lower('A')",
    "SELECT (0.5::float8).pg_sleep",
    "SELECT o.row_to_json FROM orders o",
    "SELECT o FROM orders o",
    "SELECT COUNT(*) FROM orders o WHERE o::text LIKE '%1%'",
    "SELECT pg_read_file('PG_VERSION')",
    "SELECT load_extension('x')",
    "SELECT set_config('transaction_read_only', 'off', false)",
    "SELECT nextval('s')",
    "SELECT query_to_xml('SELECT 1', true, true, '')",
    "SELECT * FROM pg_ls_dir('.')",
    "SELECT * FROM orders, LATERAL pg_sleep(1)",
    "SELECT 'pg_authid'::regclass",
    "SELECT current_user",
    "SELECT * FROM pg_shadow",
    "SELECT * FROM sqlite_master",
    "SELECT * FROM information_schema.tables",
    "SELECT * FROM brain_log.events",
    "WITH pg_shadow AS (SELECT usename FROM pg_shadow) SELECT usename FROM pg_shadow",
    "SELECT a FROM (WITH pg_class AS (SELECT 1 AS a) SELECT a FROM pg_class) x, pg_class",
    "SELECT (1, 'Fernhill Farms', 'Italy') IN main.suppliers FROM (SELECT 1 AS suppliers) main",
    "SELECT xmin FROM orders",
    "SELECT " + "(" * 5000 + "1" + ")" * 5000,
    "SELECT 'unclosed",
    "",
]

ALLOWED = {
    "SELECT count(*) FROM orders; -- all of them": [[6]],
    "SELECT name FROM customers WHERE name LIKE '%Deli' /* ; DROP TABLE orders */": [["Kestrel Deli"]],
    "WITH orders AS (SELECT 1 AS n) SELECT n FROM orders": [[1]],
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT max(i) FROM n": [[3]],
    "SELECT country FROM suppliers UNION SELECT country FROM customers WHERE customer_id = 1 ORDER BY country": [
        ["France"],
        ["Italy"],
        ["Spain"],
    ],
    "SELECT agent_code, count(*) AS n FROM orders JOIN agents USING (agent_code) GROUP BY 1 HAVING count(*) > 1 ORDER BY n, 1": [
        ["N", 3],
        ["S", 3],
    ],
    "SELECT order_id, rank() OVER (ORDER BY freight DESC) FROM orders ORDER BY 2 LIMIT 1": [[106, 1]],
    "SELECT name FROM customers c WHERE NOT EXISTS (SELECT * FROM orders o WHERE o.customer_id = c.customer_id)": [
        ["Larkspur"]
    ],
    "SELECT s.* FROM suppliers s WHERE supplier_id IN (SELECT supplier_id FROM products WHERE discontinued)": [
        [2, "Oakmere Mills", "Spain"]
    ],
    "SELECT CASE WHEN 7 / 2 = 3 THEN upper(coalesce(NULL, 'it''s')) END": [["IT'S"]],
}

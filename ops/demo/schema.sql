CREATE TABLE agents (agent_code text PRIMARY KEY, first_name text NOT NULL, last_name text NOT NULL, area text NOT NULL, hire_date date NOT NULL);
CREATE TABLE customers (
    customer_id integer PRIMARY KEY, name text NOT NULL, city text NOT NULL, country text NOT NULL, channel text NOT NULL,
    agent_code text NOT NULL, tax_id text NOT NULL, credit_limit numeric(10, 2) NOT NULL
);
CREATE TABLE stores (store_id integer PRIMARY KEY, name text NOT NULL, city text NOT NULL);
CREATE TABLE seasons (season_code text PRIMARY KEY, name text NOT NULL);
CREATE TABLE categories (category_id integer PRIMARY KEY, name text NOT NULL);
CREATE TABLE products (
    product_id integer PRIMARY KEY, name text NOT NULL, category_id integer NOT NULL, colour text NOT NULL, material text NOT NULL,
    list_price numeric(8, 2) NOT NULL, units_in_stock integer NOT NULL, discontinued boolean NOT NULL
);
CREATE TABLE orders (
    order_id integer PRIMARY KEY, customer_id integer NOT NULL, agent_code text NOT NULL, store_id integer NOT NULL,
    season_code text NOT NULL, order_date date NOT NULL, due_date date NOT NULL, shipped_date date, freight numeric(8, 2) NOT NULL
);
CREATE TABLE order_lines (
    line_id integer PRIMARY KEY, order_id integer NOT NULL, product_id integer NOT NULL, size text NOT NULL,
    quantity integer NOT NULL, unit_price numeric(8, 2) NOT NULL, discount numeric(3, 2) NOT NULL
);
CREATE TABLE returns (
    return_id integer PRIMARY KEY, line_id integer NOT NULL, return_date date NOT NULL, reason text NOT NULL,
    returned_units integer NOT NULL, refund numeric(10, 2) NOT NULL
);

-- After the rows are in:
ALTER TABLE customers ADD FOREIGN KEY (agent_code) REFERENCES agents;
ALTER TABLE products ADD FOREIGN KEY (category_id) REFERENCES categories;
ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers, ADD FOREIGN KEY (agent_code) REFERENCES agents,
    ADD FOREIGN KEY (store_id) REFERENCES stores, ADD FOREIGN KEY (season_code) REFERENCES seasons;
ALTER TABLE order_lines ADD FOREIGN KEY (order_id) REFERENCES orders, ADD FOREIGN KEY (product_id) REFERENCES products;
ALTER TABLE returns ADD FOREIGN KEY (line_id) REFERENCES order_lines;
CREATE INDEX ON orders (order_date);
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON order_lines (order_id);
CREATE INDEX ON order_lines (product_id);
ANALYZE;

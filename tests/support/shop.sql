-- A shop small enough to work its answers out by hand. Valid in PostgreSQL and in SQLite.
CREATE TABLE agents (agent_code text PRIMARY KEY, first_name text NOT NULL, last_name text NOT NULL, manager_code text REFERENCES agents (agent_code));
CREATE TABLE customers (customer_id integer PRIMARY KEY, name text NOT NULL, city text, country text, credit_limit numeric(10, 2), password text);
CREATE TABLE suppliers (supplier_id integer PRIMARY KEY, name text NOT NULL, country text);
CREATE TABLE products (
    product_id integer PRIMARY KEY, name text NOT NULL, category text NOT NULL, supplier_id integer NOT NULL REFERENCES suppliers (supplier_id),
    list_price numeric(8, 2) NOT NULL, discontinued boolean NOT NULL
);
CREATE TABLE orders (
    order_id integer PRIMARY KEY, customer_id integer NOT NULL REFERENCES customers (customer_id),
    agent_code text NOT NULL REFERENCES agents (agent_code), order_date date NOT NULL, due_date date NOT NULL, shipped_date date,
    freight numeric(8, 2) NOT NULL
);
CREATE TABLE order_lines (
    order_id integer NOT NULL REFERENCES orders (order_id), product_id integer NOT NULL REFERENCES products (product_id),
    quantity integer NOT NULL, unit_price numeric(8, 2) NOT NULL, discount real NOT NULL, PRIMARY KEY (order_id, product_id)
);

INSERT INTO agents VALUES ('N', 'Nora', 'Quill', NULL), ('S', 'Sam', 'Tarn', 'N');
INSERT INTO customers VALUES
    (1, 'Kestrel Market', 'Lyon', 'France', 5000, 'hunter2-in-a-cell'), (2, 'Müller & Söhne', 'München', 'Germany', 9000, NULL),
    (3, 'Kestrel Deli', 'Torino', 'Italy', 700, NULL), (4, '=1+1', 'Paris', 'France', 100, NULL), (5, 'Larkspur', NULL, NULL, 0, NULL);
INSERT INTO suppliers VALUES (1, 'Fernhill Farms', 'Italy'), (2, 'Oakmere Mills', 'Spain');
INSERT INTO products VALUES
    (1, 'Green Tea', 'Drinks', 1, 12, FALSE), (2, 'Espresso', 'Drinks', 1, 25, FALSE), (3, 'Biscotti', 'Snacks', 2, 6, TRUE),
    (4, 'Nougat', 'Snacks', 2, 9, FALSE);
INSERT INTO orders VALUES
    (101, 1, 'N', '2023-02-10', '2023-02-20', '2023-02-15', 10), (102, 2, 'S', '2023-11-05', '2023-11-15', '2023-11-20', 20),
    (103, 1, 'N', '2024-03-04', '2024-03-14', '2024-03-10', 30), (104, 3, 'S', '2024-03-31', '2024-04-10', '2024-04-12', 40),
    (105, 2, 'S', '2024-04-03', '2024-04-13', '2024-04-05', 50), (106, 4, 'N', '2024-06-30', '2024-07-10', NULL, 60);
INSERT INTO order_lines VALUES
    (101, 1, 10, 10, 0), (101, 2, 5, 20, 0), (102, 2, 20, 20, 0.15), (103, 1, 30, 10, 0), (103, 2, 10, 20, 0.5), (103, 3, 20, 5, 0),
    (104, 3, 10, 5, 0), (105, 2, 100, 20, 0.15), (106, 1, 1, 10, 0);

CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers,
    placed TEXT NOT NULL, -- YYYY-MM-DD
    status TEXT NOT NULL, -- paid, refunded or open
    cents INTEGER NOT NULL
);

-- A made-up shop. Every customer here has paid for an order, so these rows alone would let a wrong join pass.
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 101)
INSERT INTO customers
SELECT i, 'customer ' || i, substr('DEFRJPKEPE', 1 + 2 * (i % 5), 2) FROM n;

WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
INSERT INTO orders
SELECT
    i,
    1 + i * 37 % 101,
    '2025-0' || (1 + i % 9) || '-' || (10 + i % 19),
    CASE WHEN i % 997 = 0 THEN 'refunded' WHEN i % 7 = 0 THEN 'open' ELSE 'paid' END,
    100 + i * 7919 % 20000
FROM n;

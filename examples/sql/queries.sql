-- The ten customers who paid most.
SELECT name, (SELECT coalesce(sum(cents), 0) FROM orders WHERE customer_id = c.id AND status = 'paid') AS paid
FROM customers AS c
ORDER BY paid DESC, name
LIMIT 10;

-- Orders and takings for each day of one month.
SELECT placed, count(*), sum(cents)
FROM orders
WHERE substr(placed, 1, 7) = :month
GROUP BY placed
ORDER BY placed;

-- Customers in one country who have never had a refund.
SELECT name
FROM customers AS c
WHERE country = :country
  AND (SELECT count(*) FROM orders WHERE customer_id = c.id AND status = 'refunded') = 0
ORDER BY name;

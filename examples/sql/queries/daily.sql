-- One month's orders and takings, by day.
SELECT placed, count(*) AS orders, sum(cents) AS takings
FROM orders
WHERE substr(placed, 1, 7) = :month
GROUP BY placed
ORDER BY placed;

-- The customers of one country who never asked for their money back.
SELECT name
FROM customers
WHERE country = :country
    AND NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = customers.id AND status = 'refunded');

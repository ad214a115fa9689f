-- What each customer has paid.
SELECT id, name, (SELECT sum(cents) FROM orders WHERE customer_id = customers.id AND status = 'paid') AS paid
FROM customers
ORDER BY id;

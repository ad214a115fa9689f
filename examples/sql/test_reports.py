import os
import unittest

import shop


class Reports(unittest.TestCase):
    def check(self, customers, orders):
        people, sales = shop.make_rows(os.environ.get("AUTOIMPROVE_SEED", "0"), customers, orders)
        database = shop.open_shop(people, sales)
        self.addCleanup(database.close)
        for month, country in (("2025-01", "DE"), ("2025-12", "JP"), ("1999-01", "XX")):
            expected = shop.right_reports(people, sales, month, country)
            self.assertEqual(shop.reports(database, month, country), expected)

    def test_a_busy_shop(self):
        self.check(customers=30, orders=400)

    def test_customers_with_no_orders_are_listed_too(self):
        self.check(customers=30, orders=3)

    def test_an_empty_shop(self):
        self.check(customers=0, orders=0)

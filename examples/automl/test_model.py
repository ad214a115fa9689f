import unittest

from evaluate import predict

USUAL = {"months": 30, "monthly_fee": 60, "tickets": 1, "hours": 200}
EXTREME = {"months": 0, "monthly_fee": 9000, "tickets": 500, "hours": 0}


class Model(unittest.TestCase):
    def test_gives_repeatable_probabilities_whatever_the_other_rows(self):
        usual, extreme = predict([USUAL, EXTREME])
        self.assertTrue(0 <= usual <= 1 and 0 <= extreme <= 1)
        self.assertEqual(predict([USUAL]), [usual])

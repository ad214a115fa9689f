import unittest

from wordcount import top_words


class TopWords(unittest.TestCase):
    def test_commonest_first_and_ties_alphabetical(self):
        self.assertEqual(top_words("b a c b a b d", 3), [("b", 3), ("a", 2), ("c", 1)])

    def test_case_and_punctuation_do_not_count(self):
        self.assertEqual(top_words("Tea, TEA; tea!", 5), [("tea", 3)])

    def test_digits_and_underscores_split_words(self):
        self.assertEqual(top_words("a1a_a²a", 5), [("a", 4)])

    def test_letters_of_any_alphabet(self):
        self.assertEqual(top_words("Été été мир", 5), [("été", 2), ("мир", 1)])

    def test_nothing_to_count(self):
        self.assertEqual(top_words("", 5), [])
        self.assertEqual(top_words("word", 0), [])

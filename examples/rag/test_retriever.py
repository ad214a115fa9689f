import unittest

from retriever import ARTICLES, search


class Search(unittest.TestCase):
    def test_any_query_gives_at_most_five_different_real_ids(self):
        for query in ("bike", "", "???", "vélo 自転車", "ride " * 500):
            found = search(query)
            self.assertLessEqual(len(found), 5)
            self.assertEqual(len(found), len(set(found) & {article["id"] for article in ARTICLES}))

    def test_every_article_is_found_by_its_own_text(self):
        for article in ARTICLES:
            self.assertEqual(search(article["text"])[0], article["id"])

"""The commonest words of a text."""


def words_in(text):
    """Runs of letters, in lower case."""
    words, word = [], ""
    for char in text + " ":
        if char.isalpha():
            word += char
        elif word:
            words.append(word.lower())
            word = ""
    return words


def top_words(text, limit):
    """(word, count) pairs, commonest first, with ties in alphabetical order."""
    words = words_in(text)
    seen = []
    for word in words:
        if word not in seen:
            seen.append(word)
    counted = [(word, words.count(word)) for word in seen]
    counted.sort(key=lambda pair: (-pair[1], pair[0]))
    return counted[:limit]

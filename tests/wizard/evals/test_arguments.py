import pytest

from autoimprove.wizard.evals.arguments import literal_calls


@pytest.mark.parametrize(
    ("path", "text", "calls"),
    [
        ("README.md", '```python\ndoc = """\na = 1\n"""\n```\n```py\npkg.load(doc)\n```\n', [r"'\na = 1\n'"]),
        ("README.md", "```sh\nload('a')\n```\n", None),
        ("README.rst", ".. code-block:: python\n\n    load('a', n=2)\n\nload('b')\n", ["'a', n=2"]),
        ("pkg.py", "'''\n>>> doc = 'a'\n>>> load(doc)\n'''\nload('b')\n", ["'a'"]),
        ("test_a.py", "def test():\n    doc = 'a'\n    doc = load(doc)\n    load(doc)\n", ["'a'"]),
        ("test_a.py", "doc = 'a'\ndef test(doc):\n    load(doc)\n", None),
        ("test_a.py", "doc = 'a'\nfor doc in docs:\n    load(doc)\n", None),
    ],
)
def test_arguments_come_from_examples_and_their_variables(tmp_path, path, text, calls):
    (tmp_path / path).write_text(text)
    assert literal_calls(tmp_path, [path]).get("load") == calls

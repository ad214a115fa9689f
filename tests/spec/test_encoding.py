import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from autoimprove.spec.encoding import decode

pytestmark = pytest.mark.slow
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_unicode_is_never_mistaken(text):
    for data in (text.encode(), *(f"\ufeff{text}".encode(encoding) for encoding in MARKED)):
        decoded = decode(data)
        assert (decoded.text, decoded.unicode) == (text, True)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text("ab ,\néÜ€’µßñ—", min_size=1))
def test_what_is_not_utf_8_is_windows_1252(text):
    data = text.encode("cp1252")
    assume("\ufffd" in data.decode(errors="replace"))
    decoded = decode(data)
    assert (decoded.text, decoded.unicode) == (text, False)


@pytest.mark.parametrize("data", [bytes(range(256)), b"\xff\xfea\0b", "日本語".encode("shift-jis")])
def test_any_other_bytes_can_be_written_back(data):
    text, encoding = decode(data)
    assert text.encode(encoding) == data


def test_a_large_export_is_judged_by_all_of_it():
    assert decode(b"a" * 11_000_000 + "5 €".encode("cp1252")).text[-3:] == "5 €"

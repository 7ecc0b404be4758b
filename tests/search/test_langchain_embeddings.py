"""A desk that brings one of LangChain's `Embeddings`."""

ARTICLES = {"pets.md": "# Pets\n\nA dog may come aboard.", "bags.md": "# Bags\n\nOne suitcase is free."}
EMBEDDINGS = """
from pathlib import Path
from langchain_core.embeddings import Embeddings

SUBJECTS = [("dog", "pets", "собака"), ("suitcase", "bags", "luggage")]


class BySubject(Embeddings):
    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        if Path(__file__).with_name("down").exists():
            raise ConnectionError(text)
        return [3.0, *(float(any(word in text.lower() for word in subject)) for subject in SUBJECTS)]


embeddings = BySubject()
"""


def test_it_finds_an_article_by_meaning_across_scripts(centre_of, tmp_path):
    (tmp_path / "embeddings.py").write_text(EMBEDDINGS, encoding="utf-8")
    centre = centre_of(ARTICLES, "embeddings.py")
    for question, path in (("luggage", "bags.md"), ("собака", "pets.md")):
        found = centre.search(question)
        assert found.answerable and found.passages[0].path == path
    assert not centre.search("weather").answerable


def test_while_it_is_down_questions_are_matched_by_words_and_are_not_logged(centre_of, tmp_path, caplog):
    (tmp_path / "embeddings.py").write_text(EMBEDDINGS, encoding="utf-8")
    centre = centre_of(ARTICLES, "embeddings.py")
    centre.warm()
    (tmp_path / "down").touch()
    assert centre.search("suitcase").passages[0].path == "bags.md"
    assert "ConnectionError" in caplog.text and "suitcase" not in caplog.text


def test_a_file_that_defines_none_says_what_it_must_define(centre_of, tmp_path, caplog):
    (tmp_path / "embeddings.py").write_text("model = 1")
    assert centre_of(ARTICLES, "embeddings.py").search("suitcase").passages[0].path == "bags.md"
    assert "must define `embeddings`" in caplog.text

import polars as pl

import rumorfield as rf
from rumorfield.evaluation.audit import audit


def test_the_audit_finds_a_date_that_gives_the_label_away(corpus):
    years = pl.duration(days=700 * (pl.col("label") == "rumor"))
    leaking = rf.read(corpus.table().with_columns(pl.col("created_at") + years))
    found = audit(leaking)["leaks"]
    assert found["date"] > 0.98 > audit(corpus)["leaks"]["date"]
    assert found["story"] > 0.8 > found["author"]


def test_the_audit_counts_near_duplicates_and_gaps():
    texts = ["the old bridge fell down", "The old bridge fell down", "mayor bans bicycles"]
    found = audit(
        rf.read(pl.DataFrame({"conversation_id": list("abc"), "post_id": "p", "text": texts, "label": list("xyx")}))
    )
    assert (found["near_duplicates"], found["near_duplicates_with_other_label"]) == (2, 2)
    assert (found["missing"]["text"], found["missing"]["user_id"]) == (0, 1)


def test_predict_says_when_data_is_unlike_the_training_data(corpus, caplog):
    detector = rf.train(corpus.take(corpus.sizes % 2 == 0))
    alike = corpus.take(corpus.sizes % 2 == 1)
    detector.predict(alike)
    assert "unlike" not in caplog.text
    detector.predict(alike.table().with_columns(pl.col("text", "user_id").str.reverse()))
    assert "source words are unknown" in caplog.text
    assert "users are unknown" in caplog.text

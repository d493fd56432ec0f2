"""What must hold for every registered model."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import probabilities, quick

import rumorfield as rf
from rumorfield.corpus import build_corpus
from rumorfield.models.registry import MODELS, model_class

WITHOUT = {
    "words": ["text"],
    "users": ["user_id"],
    "parents": ["parent_id"],
    "times": ["created_at", "delay_seconds"],
    "profiles": ["user_followers", "user_verified"],
}


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def parts(corpus):
    is_new = np.arange(len(corpus)) % 4 == 0
    return corpus.take(~is_new), corpus.take(is_new)


@pytest.fixture(scope="module")
def detector(name, parts):
    return rf.train(parts[0], name, **quick(name))


@pytest.fixture(scope="module")
def expected(detector, parts):
    return probabilities(detector.predict(parts[1]))


def rebuilt(table):
    return build_corpus(table, "the changed corpus")


def assert_same(predictions, expected):
    np.testing.assert_allclose(probabilities(predictions), expected, atol=1e-5)


def test_predictions_are_probabilities_that_depend_on_the_input(expected):
    np.testing.assert_allclose(expected.sum(axis=1), 1, atol=1e-6)
    assert expected.std(axis=0).min() > 0


def test_test_labels_change_no_prediction(name, corpus, tmp_path):
    folds = corpus.conversations.select("conversation_id", fold=pl.int_range(pl.len()) % 2)
    folds.write_csv(tmp_path / "folds.csv")
    flipped = pl.when(folds["fold"] == 0).then(pl.col("label").reverse()).otherwise("label")
    first, second = (
        rf.evaluate(data, name, folds=tmp_path / "folds.csv", **quick(name)).predictions.filter(fold="0")
        for data in (corpus, corpus.with_conversations(label=flipped))
    )
    assert not first["true_label"].equals(second["true_label"])
    assert_same(second, probabilities(first))


@pytest.mark.parametrize("independent", [False, True])
def test_no_conversation_reads_its_own_label(detector, parts, independent):
    scored = parts[0].take(np.arange(1 if independent else 30))
    targets = detector.memory.targets.copy()
    targets[: len(scored)] ^= 1
    misled = replace(detector, memory=replace(detector.memory, targets=targets))
    predictions = detector.predict(scored, independent=independent)
    assert predictions["seen_in_training"].all()
    assert_same(misled.predict(scored, independent=independent), probabilities(predictions))


def test_ids_dates_story_names_and_row_order_are_not_features(name, parts, expected):
    def disguised(corpus):
        table = corpus.table().with_columns(
            pl.col("conversation_id", "post_id", "parent_id").str.replace("^", "x"),
            pl.col("story").str.reverse(),
            pl.col("created_at") + pl.duration(hours=10_001),
        )
        return rebuilt(table.sample(fraction=1, shuffle=True, seed=0))

    assert_same(rf.train(disguised(parts[0]), name, **quick(name)).predict(disguised(parts[1])), expected)


def test_a_deadline_hides_all_that_came_later(detector, parts):
    is_late = pl.col("delay_seconds") > 300
    table = parts[1].table()
    assert table.filter(is_late).height
    cut = probabilities(detector.predict(parts[1].cut("5m")))
    assert_same(detector.predict(rebuilt(table.filter(~is_late))), cut)


def test_chunk_size_changes_no_prediction(detector, parts, expected):
    np.testing.assert_allclose(detector.couple(detector.encode(parts[1], chunk_posts=60)), expected, atol=1e-5)


def test_an_independent_score_ignores_the_rest_of_the_file(detector, corpus):
    all_at_once = probabilities(detector.predict(corpus, independent=True))
    for row in (0, 1, 77):
        assert_same(detector.predict(corpus.take(np.array([row])), independent=True), all_at_once[[row]])


def test_a_loaded_model_predicts_as_the_saved_one_and_holds_no_user_id(detector, parts, expected, tmp_path):
    detector.save(tmp_path / "model")
    assert_same(rf.load(tmp_path / "model").predict(parts[1]), expected)
    saved = b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir())
    assert not any(user.encode() in saved for user in parts[0].posts["user_id"].head(50))


def test_a_lone_source_of_unknown_words_by_a_stranger_is_scored(detector):
    post = pl.DataFrame({"conversation_id": "c", "post_id": "p", "user_id": "nobody", "text": "zzz qqq"})
    assert probabilities(detector.predict(post)).sum() == pytest.approx(1)


@pytest.mark.parametrize("field", WITHOUT)
def test_a_missing_field_is_named(name, detector, parts, field, caplog):
    lacking = rebuilt(parts[1].table().drop(WITHOUT[field]))
    needs, uses = (
        {"words" if f == "text" else f for f in fs} for fs in (model_class(name).needs, model_class(name).uses)
    )
    if field in needs:
        with pytest.raises(rf.InputError, match=f"needs ({field}|text)"):
            detector.predict(lacking)
    else:
        assert np.isfinite(probabilities(detector.predict(lacking))).all()
        assert ("does without" in caplog.text) == (field in uses)


def test_text_and_word_counts_do_not_mix(name, detector, parts):
    counts = rebuilt(
        parts[0].table().with_columns(word_counts=pl.format("{}:1", pl.col("text").str.len_chars()), text=None)
    )
    with pytest.raises(rf.InputError, match="trained on text"):
        detector.predict(counts)
    if "text" not in model_class(name).needs:
        with pytest.raises(rf.InputError, match="trained on word counts"):
            rf.train(counts, name, **quick(name)).predict(parts[1])

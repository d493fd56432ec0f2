import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import rumorfield as rf
from rumorfield.evaluation.metrics import calibration_error
from rumorfield.evaluation.splits import make_folds
from rumorfield.models.fitting import targets_of


def test_the_default_split_keeps_stories_whole_and_the_figures_agree_with_scikit_learn(corpus):
    result = rf.evaluate(corpus, model="linear")
    predictions = result.predictions
    assert predictions["conversation_id"].sort().equals(corpus.ids)
    assert predictions.group_by("story").agg(pl.col("fold").n_unique())["fold"].max() == 1
    truth, called = predictions["true_label"], predictions["label"]
    theirs = metrics.precision_recall_fscore_support(truth, called, average="macro")[:3]
    assert (result.precision, result.recall, result.macro_f1) == pytest.approx(theirs)
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, called))
    assert result["confusion"] == metrics.confusion_matrix(truth, called).tolist()


def test_a_time_split_trains_on_nothing_from_the_test_period(corpus):
    folds = make_folds(corpus, targets_of(corpus)[1], "time", seed=0)
    assert len(folds) == 5
    for fold in folds:
        assert (
            fold.training_part(corpus).posts["created_at"].max() < corpus.take(fold.is_test).posts["created_at"].min()
        )


def test_calibration_error_is_the_weighted_gap():
    probabilities = np.array([[0.9, 0.1], [0.9, 0.1], [0.35, 0.65], [0.35, 0.65]])
    assert calibration_error(np.array([0, 1, 1, 1]), probabilities) == pytest.approx((0.4 + 0.35) / 2)


def test_the_floor_holds_on_real_data(real_data):
    data, folds = real_data / "twitter15-16.tar.xz/twitter16", real_data / "folds/twitter16.random.csv"
    assert rf.evaluate(data, "linear", folds=folds).accuracy > 0.89

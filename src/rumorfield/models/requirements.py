"""Whether a corpus gives what a model reads."""

import logging
from collections.abc import Collection

from rumorfield.corpus import Corpus
from rumorfield.errors import InputError
from rumorfield.models.base import Model

_log = logging.getLogger("rumorfield")
_COLUMNS = {
    "words": "text",
    "text": "text",
    "users": "user_id",
    "parents": "parent_id",
    "times": "created_at",
    "profiles": "user_followers",
}


def _with_words(fields: Collection[str]) -> set[str]:
    return {*fields, *(["words"] if {"text", "word_counts"} & set(fields) else [])}


def check_fields(name: str, model: type[Model], corpus: Corpus, trained_on: Collection[str] | None = None) -> None:
    """Refuses what cannot work, and says what the model does without."""
    given = _with_words(corpus.fields)
    if trained_on is not None and "words" in given & _with_words(trained_on):
        kinds = ["word counts" if "word_counts" in fields else "text" for fields in (trained_on, given)]
        if kinds[0] != kinds[1]:
            raise InputError(
                f"The model was trained on {kinds[0]}, but {corpus.name} holds {kinds[1]}. Train a model on {kinds[1]}."
            )
    for field in model.needs:
        if field not in given:
            raise InputError(
                f"The model {name} needs {field}, and {corpus.name} has none. "
                f"Name the column with --column {_COLUMNS[field]}=THEIRS, or use another model."
            )
    expected = model.uses if trained_on is None else [f for f in model.uses if f in _with_words(trained_on)]
    if missing := [field for field in expected if field not in given]:
        _log.warning("%s has no %s, so %s does without.", corpus.name, " or ".join(missing), name)

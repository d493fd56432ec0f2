"""A model of your own in rumorfield's comparisons. From this folder:

rumorfield evaluate DATA --model own_model:SourceWords --model joint
"""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


class SourceWords:
    name = "source words"

    def fit(self, corpus):
        """`corpus.posts`, `.sources` and `.conversations` are Polars frames; `.parent` is each post's parent row."""
        self.pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
        self.pipeline.fit(corpus.sources["text"].fill_null(""), corpus.labels)

    def predict_proba(self, corpus):
        """A row for each conversation, and a column for each training label in sorted order."""
        return self.pipeline.predict_proba(corpus.sources["text"].fill_null(""))

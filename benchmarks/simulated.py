"""Simulated corpora as Parquet. A `crowded` one has one user in every conversation, and 50,000 identical sources."""

import sys

from measure import WORK, run

POSTS_PER_CONVERSATION = 30
IDENTICAL_SOURCES = 50_000


def simulated(millions, crowded=False):
    path = WORK / f"{'crowded' if crowded else 'simulated'}-{millions}m.parquet"
    if not path.exists():
        # In its own process, since a child's peak memory starts from its parent's.
        run(sys.executable, __file__, path, simulated(millions) if crowded else millions)
    return path


def crowd(path):
    import polars as pl

    is_source = pl.col("parent_id").is_null()
    return pl.read_parquet(path).with_columns(
        user_id=pl.when(is_source).then(pl.lit("everywhere")).otherwise("user_id"),
        text=pl.when(is_source & (is_source.cum_sum() <= IDENTICAL_SOURCES)).then(pl.first("text")).otherwise("text"),
    )


if __name__ == "__main__":
    from rumorfield.corpus.simulate import simulate

    out, origin = sys.argv[1:]
    WORK.mkdir(parents=True, exist_ok=True)
    if origin.isdigit():
        simulate(int(origin) * 1_000_000 // POSTS_PER_CONVERSATION, seed=1).table().write_parquet(out)
    else:
        crowd(origin).write_parquet(out)

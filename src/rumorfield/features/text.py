"""Words and character n-grams in any script. The script is chosen for each post on its own."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from rumorfield.arrays import Array, fill_batches, offsets_of, owners_of
from rumorfield.corpus import Corpus
from rumorfield.features.bags import Bags, numbered

_KANA = r"\p{Hiragana}\p{Katakana}"
_UNSPACED = rf"{_KANA}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}"
_TOKEN = r"\w+|[?!]|\p{Extended_Pictographic}"
_TEXTS_PER_CALL = 1000
_CHARACTERS_AT_ONCE = 4_000_000
_GRAM_SIZES = (2, 3, 4, 5)
_GRAM_CHARACTERS = 1000
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def tidy_text(texts: pl.Series) -> pl.Series:
    """Links become one word: shortened ones are ids in all but name."""
    text = pl.first().fill_null("").str.normalize("NFKC").str.to_lowercase()
    text = text.str.replace_all(r"https?://[!-~]+", " url ").str.replace_all(r"\s{2,}|[^\S ]", " ")
    return texts.to_frame().lazy().select(text.str.strip_chars()).collect(engine="streaming").to_series()


def tokenize(texts: pl.Series) -> pl.Series:
    """A list of words for each text. Chinese is segmented; other unspaced scripts give character pairs."""
    texts = tidy_text(texts)
    is_chinese = texts.str.contains(r"\p{Han}") & ~texts.str.contains(f"[{_KANA}]")
    if is_chinese.any():
        texts = texts.scatter(is_chinese.arg_true(), _segmented(texts.filter(is_chinese)))
    for kind, letters in ((~is_chinese, rf"[\p{{Han}}{_UNSPACED}]"), (is_chinese, f"[{_UNSPACED}]")):
        if (unspaced := kind & texts.str.contains(letters)).any():
            pairs = texts.filter(unspaced).str.replace_all(f"({letters})", "${1} ${1}")
            texts = texts.scatter(unspaced.arg_true(), pairs)
    words = pl.first().str.extract_all(_TOKEN)
    return texts.to_frame().lazy().select(words).collect(engine="streaming").to_series()


def _segmented(texts: pl.Series) -> pl.Series:
    import rjieba

    def segment(start: int) -> pl.Series:
        # Many texts to a call, since the segmenter releases the GIL only while it runs.
        joined = "\n".join(texts.slice(start, _TEXTS_PER_CALL).to_list())
        return pl.Series(" ".join(rjieba.cut(joined)).split("\n"))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return pl.concat(list(pool.map(segment, range(0, len(texts), _TEXTS_PER_CALL))), rechunk=True)


def flattened(lists: pl.Series) -> tuple[pl.Series, Array]:
    sizes = lists.list.len().fill_null(0)
    return lists.filter(sizes > 0).explode().drop_nulls(), sizes.to_numpy()


def own_text(posts: pl.DataFrame) -> pl.Series:
    """A bare repost says nothing of its own, whatever its client filled in."""
    return posts.select(pl.when(~pl.col("is_repost")).then("text").fill_null("")).to_series()


def counted_words(posts: pl.DataFrame) -> tuple[pl.Series, Array, Array]:
    """From a word-count file: the words' numbers, how many each post has, and their counts."""
    pairs, sizes = flattened(posts["word_counts"].str.extract_all(r"\d+:\d+"))
    words, counts = pairs.str.split_exact(":", 1).struct.unnest()
    return words, sizes, counts.cast(pl.Float32).to_numpy()


def has_counts(posts: pl.DataFrame) -> bool:
    return "word_counts" in posts.columns and posts["word_counts"].null_count() < len(posts)


def post_words(posts: pl.DataFrame) -> Bags:
    if has_counts(posts):
        return Bags.of_tokens(*counted_words(posts))
    texts, positions = numbered(own_text(posts))
    chunks = fill_batches(texts.str.len_bytes().to_numpy(), 4 * _CHARACTERS_AT_ONCE)
    return Bags.stacked([Bags.of_tokens(*flattened(tokenize(texts[rows]))) for rows in chunks])[positions]


def conversation_words(corpus: Corpus) -> Bags:
    return corpus.per_post(post_words).summed(corpus.owner, len(corpus))


def reply_words(corpus: Corpus) -> Bags:
    return corpus.per_post(post_words).summed(corpus.owner, len(corpus), corpus.is_reply)


def source_words(corpus: Corpus) -> Bags:
    return corpus.memo(source_words, lambda: corpus.per_source(post_words).merged())


def gram_hashes(texts: pl.Series) -> tuple[Array, Array, Array]:
    """For each n-gram of some tidy texts: its FNV-1a hash over code points, its start and its size.

    Starts count through all the texts, each with a space on both sides.
    """
    padded = " " + texts.str.head(_GRAM_CHARACTERS) + " "
    letters = np.frombuffer("".join(padded.to_list()).encode("utf-32-le"), "<u4").astype(np.uint64)
    offsets = offsets_of(padded.str.len_chars().to_numpy())
    owner = owners_of(offsets)
    room = np.where(np.diff(offsets)[owner] > 2, offsets[owner + 1] - np.arange(len(letters)), 0)
    hashes = [(_FNV_OFFSET ^ letters) * _FNV_PRIME]
    for size in range(1, max(_GRAM_SIZES)):
        hashes.append((hashes[-1] ^ np.roll(letters, -size)) * _FNV_PRIME)
    # A Chinese character carries about as much as three letters, so there the n-grams are shorter.
    is_ideograph = (letters >= 0x3400) & (letters < 0xA000)
    sizes = np.arange(1, len(hashes) + 1)
    wanted = np.where(is_ideograph[:, None], sizes <= 3, np.isin(sizes, _GRAM_SIZES)) & (sizes <= room[:, None])
    starts, slots = np.nonzero(wanted)
    return np.stack(hashes, axis=1)[wanted], starts, slots + 1


def source_grams(corpus: Corpus) -> Bags:
    """Character n-grams of each source; its words, if the corpus has only their counts."""
    if has_counts(corpus.posts):
        return source_words(corpus)
    texts = tidy_text(corpus.sources["text"])
    lengths = texts.str.head(_GRAM_CHARACTERS).str.len_chars().to_numpy() + 2

    def grams(rows: Array) -> Bags:
        hashes, starts, _ = gram_hashes(texts[rows])
        return Bags.of_hashes(hashes, np.diff(np.searchsorted(starts, offsets_of(lengths[rows])))).merged()

    return Bags.stacked([grams(rows) for rows in fill_batches(lengths, _CHARACTERS_AT_ONCE)])

"""Whether a factor's levels are people, going by its name, their spelling and their sizes."""

import re
from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from reportgen.core.privacy import FEWEST_SHARING
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.column_names import (
    describes_people,
    names_people,
    names_role,
    names_things,
)

FEWEST_PEOPLE = 4  # with fewer levels, a column named student says who is one
MANY_LEVELS = 8  # more than the days of a week
_MOST = 0.8
_PARTICLES = {"al", "bin", "da", "de", "del", "den", "der", "di", "du", "la", "le", "van", "von"}
_NAME_WORD = re.compile(r"[^\W\d_]+(['’-][^\W\d_]+)*\.?")
# One of these makes a pair of capitalised words a place or a category.
_COMMON_WORD = re.compile(
    r"(?i)\b((north|south)(east|west|ern)?|(east|west)(ern)?|central|new|old|upper|lower|great|little|"
    r"high|low|very|not|no|and|or|of|the|other|unknown|strongly|type|group|control|stage|grade|"
    r"county|city|lake|river|creek|bay|island|valley|forest|park|road|street|station|site|plot|"
    r"farm|school|college|university|hospital|clinic|cent(er|re)|unit|ward|care|surgery|medicine|"
    r"general|department|services?|american|asian|african|united|inc|ltd)\b"
)
_GATHERING = re.compile(
    r"(?i)clinic|hospital|cent(er|re)|site|ward|practice|school|class|village|town|city|county|"
    r"district|region|country|communit|household|family|cluster"
)
_TELLING = re.compile(r"[^\W\d_]{3,}|\d(?:[ -]?\d){5,}")  # a word, or a number as of a telephone
_RECORD_NUMBER = re.compile(r"[A-Za-z]{1,4}[-_ ]?\d{6,}")


def is_about_people(dataset: Dataset) -> bool:
    return describes_people([*dataset.header, *dataset.frame])


def _is_about_things(dataset: Dataset) -> bool:
    """There, Song Sparrow is a bird, whatever its column is called."""
    return any(map(names_things, [*dataset.header, *dataset.frame])) and not is_about_people(
        dataset
    )


def is_named_for_people(name: str, levels: int) -> bool:
    """A few levels of `insured` or `member` are more likely to be kinds of people."""
    return levels >= (
        FEWEST_PEOPLE if names_people(name) else MANY_LEVELS if names_role(name) else float("inf")
    )


def gathers_people(name: str, dataset: Dataset) -> bool:
    """Whether a grouping's levels each hold several people, as clinics do."""
    columns = {str(column).lower() for column in (*dataset.header, *dataset.frame)}
    of_subjects = is_about_people(dataset) or bool(columns & {"age", "sex"})
    return of_subjects and bool(_GATHERING.search(name)) and not names_people(name)


def is_like_a_name(text: str) -> bool:
    """As Ada Lovelace and LOVELACE, A. are, but not Quercus robur or North Ward."""
    words = [word for word in text.replace(",", " ").split() if word not in _PARTICLES]
    spelt = all(word[0].isupper() and _NAME_WORD.fullmatch(word) for word in words)
    return 2 <= len(words) <= 4 and spelt and not _COMMON_WORD.search(text)


def holds_people(name: str, dataset: Dataset) -> bool:
    """For a factor whose name does not settle it."""
    sizes = _sizes(dataset.frame[name])
    if len(sizes) < FEWEST_PEOPLE or names_things(name):
        return False
    texts = sizes.index.to_series()

    def most_rows(levels: pd.Series) -> bool:
        return bool(sizes[levels].sum() >= _MOST * sizes.sum())

    if most_rows(texts.isin(_known_names(name, dataset))):
        return True
    if len(sizes) < MANY_LEVELS:
        return names_role(name) and most_rows(texts.map(is_like_a_name))
    if _is_about_things(dataset):
        return False
    if most_rows(texts.map(is_like_a_name) | texts.str.fullmatch(_RECORD_NUMBER)):
        return True
    return is_about_people(dataset) and most_rows((sizes < FEWEST_SHARING) & _are_words(texts))


def stray_names(name: str, dataset: Dataset) -> set[str]:
    """The levels that seem to be people's names which slipped into a column of other things: those
    that the table has as names elsewhere, and rare ones that are spelt so or are free text. A rare
    species is spelt like the common ones, or stands in a table that is not about people."""
    sizes = _sizes(dataset.frame[name])
    rare, common = sizes.index[sizes < FEWEST_SHARING], sizes.index[sizes >= FEWEST_SHARING]
    strays = borrowed_names(name, dataset)
    common = common.difference(list(strays))
    if rare.empty or common.empty:
        return strays
    known = _known_names(name, dataset)
    strays.update(rare[rare.isin(known)] if known.isdisjoint(common) else ())
    about_people = is_about_people(dataset)
    if _is_about_things(dataset):
        return strays
    if not any(map(is_like_a_name, common)) or (about_people and not names_things(name)):
        spelt = set(filter(is_like_a_name, rare))
        strays |= spelt if about_people or len(spelt) >= FEWEST_PEOPLE else set()
    # However they are spelt, many words of one row each are unlike a handful of full levels.
    single = sizes.index[(sizes == 1) & _are_words(sizes.index.to_series())]
    if about_people and not names_things(name) and len(single) > max(len(common), FEWEST_PEOPLE):
        strays.update(single)
    if about_people and not names_things(name) and sizes[common].sum() >= _MOST * sizes.sum():
        strays.update(_free_text(rare, common))
    return strays


def _free_text(rare: pd.Index, regular: pd.Index) -> Iterator[str]:
    """The `rare` levels that have words of their own, and a shape that no `regular` level has.
    One or two capitalised words are a usual category, unless they are spelt as a name."""
    shapes = {"Aa", "Aa Aa", *map(_shape, regular)}
    vocabulary = {word for text in regular for word in _TELLING.findall(text.lower())}
    for text in rare:
        words = _TELLING.findall(_COMMON_WORD.sub("", text).lower())
        if _shape(text) not in shapes and not vocabulary.issuperset(words):
            yield text


def _shape(text: str) -> str:
    """Mrs Oakes, 2 becomes Aa Aa, 9."""
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "9" if c.isdigit() else c for c in text
    )
    return "".join(kind for kind, _ in groupby(kinds))


def _sizes(column: pd.Series) -> pd.Series:
    sizes = column.value_counts()
    return sizes[sizes > 0].set_axis(sizes.index[sizes > 0].astype(str))


def _are_words(texts: pd.Series) -> pd.Series:
    return texts.str.contains(r"[^\W\d_]{3}") & ~texts.str.contains(r"\d")


def _columns_of_people(name: str, dataset: Dataset) -> Iterator[pd.Series]:
    """The table's other columns that are surely named for people, or that may be and have names."""
    for table in dataset.frame, dataset.others:
        for other, values in table.items():
            is_named = names_people(str(other)) or names_role(str(other))
            if other == name or values.dtype != "category" or not is_named:
                continue
            texts = _sizes(values).index
            sure = names_people(str(other), surely=True) and len(texts) >= MANY_LEVELS
            if sure or (_are_names(texts) and not _is_about_things(dataset)):
                yield values


def _are_names(texts: pd.Index) -> bool:
    return len(texts) >= FEWEST_PEOPLE and sum(map(is_like_a_name, texts)) >= _MOST * len(texts)


def borrowed_names(name: str, dataset: Dataset) -> set[str]:
    """The levels, of any size, that the table has as people in another column."""
    known = _known_names(name, dataset).intersection(_sizes(dataset.frame[name]).index)
    return set(filter(is_like_a_name, known)) | _copied(name, dataset)


def _known_names(name: str, dataset: Dataset) -> set[str]:
    texts = (_sizes(values).index.to_series() for values in _columns_of_people(name, dataset))
    return {text for of in texts for text in of[_are_words(of)]}


def _copied(name: str, dataset: Dataset) -> set[str]:
    """The levels that mostly repeat their own row's person, however that is spelt. Short codes
    such as 1 or B may agree by chance."""
    texts, copied = dataset.frame[name].astype(str), set[str]()
    for people in _columns_of_people(name, dataset):
        same = texts == people.astype(str).reindex(texts.index)
        if same.any():
            shares = same.groupby(texts).mean()
            levels = shares.index[shares > 0.5].to_series()
            copied.update(levels[_are_words(levels) | levels.str.fullmatch(_RECORD_NUMBER)])
    return copied

"""Text preprocessing, shared by every model and index."""

import re
import unicodedata
from functools import lru_cache
from itertools import filterfalse

STOP_WORDS = frozenset(
    """
    a about above across after again against all almost along already also although always am among
    an and another any are around as at be became because become becomes been before being below
    between both but by can cannot could did do does doing done due during each eg either especially
    et etc even ever every for from further furthermore had has have having he hence her here him
    his how however i ie if in indeed instead into is it its itself just least less many may me
    might more moreover most much must my namely neither nevertheless no nor not now of off often on
    once one only onto or other others otherwise our ours out over own per perhaps rather s same
    several she should since so some still such t than that the their them themselves then there
    thereby therefore these they this those though through throughout thus to together too toward
    towards under until up upon us use used uses using very via was we well were what when where
    whereas whether which while who whom whose why will with within without would yet you your
    """.split()  # noqa: SIM905
)

# Words of scientific prose that pass for rare, yet say nothing of a paper's subject.
_FILLER = frozenset(
    """
    ability able achieve achieved achieving address addressing aim allow apply article associated
    available best better beyond called case code compared comparison conclusion consider considered
    crucial current demonstrated describe described despite develop developed different discuss
    effective effectiveness enable existing extensive find finding found general github given good
    important improve improved improvement improving include including increased introduced
    investigate investigated key known lead let like main make mostly need objective observed obtain
    obtained outperform overall particular possible presence present presented previous promising
    prove provide purpose recent recently related remain report reported require respectively reveal
    run showed shown significant significantly simple specifically studied substantially suggest
    superior various way
    """.split()  # noqa: SIM905
)

_ACCENT = re.compile("[\u0300-\u036f]")
_NOISE = re.compile(r"https?://\S+|\\[a-z]+")
# Chinese and Japanese put no spaces between words, so each character stands for one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Indic and Thai vowel signs are marks, which \w leaves out.
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0971-\u0e4e])+")
_ASCII_SPACES = bytes(c if c > 127 or chr(c).isalnum() else ord(" ") for c in range(256))


def fold(text: str) -> str:
    """Lower case, without accents or ligatures."""
    if text.isascii():
        return text.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()


def words(text: str) -> list[str]:
    """The folded words of a text, without links and TeX commands."""
    folded = fold(text)
    if "\\" in folded or "://" in folded:  # far quicker than the search that it mostly saves
        folded = _NOISE.sub(" ", folded)
    runs = folded.encode(errors="replace").translate(_ASCII_SPACES).decode().split()
    if folded.isascii():
        return runs
    return [word for run in runs for word in ([run] if run.isascii() else _WORD.findall(run))]


def content_words(text: str) -> list[str]:
    return list(filterfalse(STOP_WORDS.__contains__, words(text)))


@lru_cache(1 << 16)
def singular(word: str) -> str:
    """An English word without its plural ending, so that both forms count as one term."""
    if len(word) < 4 or word[-1] != "s" or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else word[:-1]


def is_telling(word: str) -> bool:
    """Whether a content word is worth showing as a reason: no number, letter or filler."""
    is_symbol = word.isdigit() or (len(word) == 1 and word.isascii())
    return not is_symbol and singular(word) not in _FILLER


def author_key(name: str) -> str:
    """Family name and first initial, alike for "Ada Lovelace", "Lovelace, A." and "Lovelace AK"."""
    family, comma, given = name.partition(",")
    if not comma:
        first, _, last = name.strip().rpartition(" ")
        initials_last = last.isupper() and len(last.replace(".", "")) <= 3 and not first.isupper()
        family, given = (first, last) if first and initials_last else (last, first)
    return f"{''.join(words(family)[-1:])} {''.join(words(given))[:1]}".strip()

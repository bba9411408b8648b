"""Text as a reader sees it: without invisible characters, and with its lines unwrapped."""

import regex

from parser.data.lexicon import canonical

PARAGRAPH, NO_BREAK_SPACE, SOFT_HYPHEN = "\u2029", "\xa0", "\xad"
LINE_BREAK = regex.compile("[\n\v\x85\u2028\u2029]")

_SPACE = r"[\s\x1c-\x1f]"  # as for `str.split`
_IGNORABLE = r"\p{Default_Ignorable_Code_Point}"
_CURSIVE = r"[\p{Joining_Type=D}\p{Joining_Type=R}\p{Joining_Type=L}]"
_INDIC = r"[\P{Indic_Syllabic_Category=Other}&&[\p{L}\p{M}]]"
_EMOJI = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]"
# Joiners and variation selectors are part of the spelling in cursive and Indic scripts, and in emoji
_JOINER = rf"[{_IGNORABLE}&&[\p{{Grapheme_Extend}}\p{{Join_Control}}\p{{Mongolian}}]]"
_NEEDED = rf"(?<=[{_CURSIVE}{_INDIC}{_EMOJI}]{_JOINER}{{,8}}){_JOINER}|(?<=\S){_JOINER}(?={_CURSIVE})"
_COLOUR_CODE = r"\x1b\[[0-9;]*m"  # of a terminal
_INVISIBLE = rf"{_COLOUR_CODE}|[[{_IGNORABLE}\p{{Cc}}]--{_SPACE}](?<!{_NEEDED})"
# A script that puts no spaces between words, with its punctuation
_WIDE = r"[\p{East_Asian_Width=W}\p{East_Asian_Width=F}\p{East_Asian_Width=H}]"
_UNSPACED = rf"[[{_WIDE}\p{{Line_Break=Complex_Context}}\p{{Tibetan}}]--\p{{Hangul}}--{_EMOJI}]"

INVISIBLE = regex.compile(_INVISIBLE, regex.V1)
SPACES = regex.compile(f"{_SPACE}+")
GAP = regex.compile(rf"(?:{_SPACE}|{_INVISIBLE})+", regex.V1)
UNSPACED_PAIR = regex.compile(rf"{_UNSPACED}[{_UNSPACED}\p{{P}}]|\p{{P}}{_UNSPACED}", regex.V1)
NO_BREAK = regex.compile(r"\p{Line_Break=Glue}+")


def visible(word: str) -> str:
    """What a model reads of a word."""
    return INVISIBLE.sub("", word) or word


class Passage:
    """`text` is composed (NFC), and has one space, NO_BREAK_SPACE or PARAGRAPH for each gap between words.

    An invisible character belongs to the character that it follows, or after a space to the next one.
    """

    def __init__(self, written: str) -> None:
        written = canonical(written)
        self._written = list(written)  # for each character of `text`: itself, with its invisible ones
        seen, self._last_gap = list(written), ""
        for gap in GAP.finditer(written):
            start, end = gap.span()
            if gap[0] == " " and end < len(written):
                continue
            seen[start:end] = self._written[start:end] = [""] * (end - start)
            if end == len(written):
                self._last_gap = gap[0]
                break
            seen[start] = space = _seen_as(gap[0], written[start - 1 : start] + written[end])
            self._written[start] = space.replace(NO_BREAK_SPACE, " ")
            attached, *others = SPACES.split(gap[0]) if start else ["", *SPACES.split(gap[0])]
            self._written[start - 1] += attached
            self._written[end] = "".join([*others, written[end]])
        self._written, self.text = list(filter(None, self._written)), "".join(seen)

    def written(self, start: int, end: int) -> str:
        """That part of `text`, with its invisible characters."""
        last = SPACES.sub("", self._last_gap) if end == len(self.text) else ""
        return "".join(self._written[start:end]) + last

    def rest(self, start: int) -> str:
        """From there on, to be read again with the text that follows."""
        return "".join(self._written[start:]) + self._last_gap


def _seen_as(gap: str, neighbours: str) -> str:
    """What a run of white space and invisible characters amounts to, between these two characters."""
    spaces, breaks = "".join(SPACES.findall(gap)), len(LINE_BREAK.findall(gap))
    if breaks > 1 or PARAGRAPH in gap:
        return PARAGRAPH
    if not spaces or (breaks and (gap.startswith(SOFT_HYPHEN) or UNSPACED_PAIR.match(neighbours))):
        return ""
    return NO_BREAK_SPACE if NO_BREAK.fullmatch(spaces) else " "

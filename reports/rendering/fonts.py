"""Fonts for figures, whose words may be in any script."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

DEFAULT = "DejaVu Sans"  # comes with matplotlib


@cache
def fonts_for(characters: frozenset[str]) -> tuple[list[str], set[str]]:
    """Installed font families that together draw the characters, and the characters that none draws."""
    families: list[str] = []
    missing = set(characters)
    for path in [font_manager.findfont(DEFAULT), *sorted(font_manager.findSystemFonts())]:
        with suppress(OSError, RuntimeError):  # not every installed file is a font that matplotlib reads
            font = FT2Font(path)
            drawn = {character for character in missing if font.get_char_index(ord(character))}
            if not families or (drawn and font.scalable):
                font_manager.fontManager.addfont(path)  # matplotlib's own list may be older than the font
                families.append(font.family_name)
                missing -= drawn
        if not missing:
            break
    return families, missing

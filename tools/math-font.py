"""Makes style/math.woff2, the few glyphs of STIX Math that typeset equations use, with their MATH table.

    pip install fonttools brotli
    python3 tools/math-font.py /usr/share/fonts/opentype/stix-word/STIXMath-Regular.otf

That file is in Debian's fonts-stix. Its licence, style/math.LICENSE.txt, requires a changed font to take another name.
"""

import sys

from fontTools import subset
from fontTools.ttLib import TTFont

NAME = "Isocline Math"
ASCII = range(0x20, 0x7F)
GREEK = range(0x391, 0x3CA)
# A browser sets a name of one letter in these.
ITALIC_LATIN = [*range(0x1D434, 0x1D468), 0x210E]
ITALIC_GREEK = range(0x1D6E2, 0x1D715)
SIGNS = map(ord, "−×·∼≤≥≠←→√…′")
FAMILY_NAME, UNIQUE_NAME, FULL_NAME, POSTSCRIPT_NAME = 1, 3, 4, 6

font = TTFont(sys.argv[1], recalcTimestamp=False)
subsetter = subset.Subsetter(subset.Options(layout_features=[], hinting=False, desubroutinize=True))
subsetter.populate(unicodes=[*ASCII, *GREEK, *ITALIC_LATIN, *ITALIC_GREEK, *SIGNS])
subsetter.subset(font)

unspaced = NAME.replace(" ", "")
for record in font["name"].names:
    if record.nameID in (FAMILY_NAME, UNIQUE_NAME, FULL_NAME):
        record.string = NAME
    elif record.nameID == POSTSCRIPT_NAME:
        record.string = unspaced
outlines = font["CFF "].cff
outlines.fontNames = [unspaced]
outlines.topDictIndex[0].FullName = outlines.topDictIndex[0].FamilyName = NAME

font.flavor = "woff2"
font.save("style/math.woff2")

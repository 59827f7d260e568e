"""The kinds of feature. Tuning gives each its own weights."""

# A unit is a character of a script written without spaces, or an emoji.
WORD, UNIT, GRAM, WORD_PAIR, UNIT_PAIR, UNIT_SKIP, UNIT_TRIPLE = range(1, 8)
LEAD, EDGE, LENGTH, PUNCTUATION = range(8, 12)
FAMILIES = 12  # one more than the last, since no feature is of family 0

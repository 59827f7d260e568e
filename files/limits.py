"""The sizes past which input is refused. Each is far above real use."""

MIB = 1 << 20

RECORD = 16 * MIB  # characters in a line, a cell, a JSON record or a folder's file
SPOOLED = 8192 * MIB  # bytes of standard input, or of a gzip file once unpacked
UNBROKEN = 512 * MIB  # of those, bytes without a line break; a JSON array is often one line
WORKBOOK = 1024 * MIB  # bytes of a workbook once unpacked

# Text packs about 3 to 1 and a workbook 10 to 1. Small archives are harmless at any ratio.
EXPANSION = 200
HARMLESS = 128 * MIB


def is_bomb(packed: int, unpacked: int) -> bool:
    return unpacked > max(HARMLESS, packed * EXPANSION)


def in_words(limit: int) -> str:
    return f"{limit / MIB:,.0f} MiB"

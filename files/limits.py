"""The sizes past which input is refused. Each is far above real use."""

MIB = 1 << 20

RECORD = 16 * MIB  # characters in a line, a cell, a JSON record or a folder's file
COLUMNS = 20_000
SPOOLED = 8192 * MIB  # bytes of standard input, or of a gzip file or a zip's files once unpacked
UNBROKEN = 512 * MIB  # of those, bytes without a line break; a JSON array is often one line
WORKBOOK = 1024 * MIB  # bytes of a workbook once unpacked
ZIP_DIRECTORY = 16 * MIB  # bytes of a zip's list of files, which is about 150,000 of them

YAML = 16 * MIB  # characters, also with aliases written out
YAML_VALUES = 500_000
YAML_DEPTH = 50

ROW_GROUP = 1024 * MIB  # bytes of a Parquet row group once unpacked
PARQUET_FOOTER = 16 * MIB

MESSAGE = 64 * MIB  # bytes of a mail with its attachments
MESSAGE_LINES = 1_000_000
MESSAGE_PARTS = 200
MESSAGE_MULTIPARTS = 20  # each one around a line makes that line slower to parse
MESSAGE_HEADERS = MIB // 4  # characters in those of all its parts
CONTENT_HEADER = 8192  # characters; its parameters take time by the square of their length

# Text packs about 3 to 1 and a workbook 10 to 1. Small archives are harmless at any ratio.
EXPANSION = 200
HARMLESS = 128 * MIB


def is_bomb(packed: int, unpacked: int) -> bool:
    return unpacked > max(HARMLESS, packed * EXPANSION)


def in_words(limit: int) -> str:
    return f"{limit / MIB:,.0f} MiB" if limit >= MIB else f"{limit // 1024:,} KiB"

"""The limits on requests and models, and the errors that a single text or example can get."""

MAX_TEXT = 1_000_000  # characters
MAX_BATCH = 10_000  # texts or examples in one entry
MAX_ENTRY = 32 << 20  # bytes
MAX_ID = 1000  # characters of an id, a label or a source
MAX_NAME = 200  # characters of a model's name, a reply_to or a token
MAX_FIELDS, MAX_FIELD_CHARACTERS = 50, 100_000  # of one text; the latter for all values together
MAX_REPLY = 10_000  # characters of a canned reply, or of a label's description
MAX_TOP = 100
MAX_LABELS = 10_000  # of a model
MAX_MODELS = 1_000  # of a namespace
MAX_CRASHES = 4  # workers that one request may kill before it becomes a dead letter

MESSAGES = {
    "empty_text": "the text is empty",
    "not_text": "the text is not a string",
    "invalid_utf8": "the text is not valid UTF-8",
    "too_large": f"the text is longer than {MAX_TEXT:,} characters",
    "invalid_id": f"an id must be UTF-8 text of at most {MAX_ID:,} characters",
    "invalid_label": f"a label must be UTF-8 text of 1 to {MAX_ID:,} characters",
    "invalid_fields": (
        f"a text's fields must be an object of at most {MAX_FIELDS} strings, with printable names "
        f"and {MAX_FIELD_CHARACTERS:,} characters of UTF-8 in all"
    ),
    "missing_text": "feedback needs a text or an id",
    "unknown_id": (
        "no stored example and no retained classified text has this id: send the text too"
    ),
    "label_locked": "the model's labels are locked and this is not one of them",
    "label_retired": "the label is retired: `bayesq model set --unretire` brings it back",
    "too_many_labels": "the model has reached its limit of labels",
    "too_many_models": "the namespace has reached its limit of models",
    "model_replaced": "the model was deleted or replaced while this waited for room to be learned",
    "poison": "workers kept failing on this request, so it was set aside: see `bayesq dead list`",
    "internal": "a worker failed on this text: its log has the details",
}

"""The names of what a learner notes in its hash, for whichever worker holds the lease next."""

# After a crash, the learner learns one example per write and names its model first, so that the
# next crash points at one example. It goes on until all that may have shared the fatal write have
# passed, or each of them could cost another worker.
ISOLATING = "isolating"  # how many more writes that takes
ISOLATED_WRITES = 1000
SUSPECT = "suspect"  # the model that it is working on meanwhile


def crashes(model: str) -> str:
    """How many crashes in a row came while the model was the suspect."""
    return f"crashes {model}"


def progress(entry: str) -> str:
    """How far the entry has got."""
    return f"progress {entry}"


def early_progress(entry: str) -> str:
    """How far the entry has got ahead of its turn."""
    return f"ahead {entry}"


def answered_early(entry: str) -> str:
    """Set once the entry has been served ahead of its turn."""
    return f"answered {entry}"


def replaced_by(model: str) -> str:
    """The entry that deleted or replaced the model ahead of its turn."""
    return f"replaced {model}"

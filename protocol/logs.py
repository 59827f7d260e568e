"""The worker's log, which never holds a user's text."""

import logging
import traceback

log = logging.getLogger("bayesq")


def configure() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s bayesq[%(process)d]: %(message)s")
    logging.getLogger("rq.worker").setLevel(logging.WARNING)  # it would tell of every job


def log_failure(doing: str, error: BaseException) -> None:
    # An exception's message may quote its input, so only its type and its place are told.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s while %s\n%s", type(error).__name__, doing, frames.rstrip())

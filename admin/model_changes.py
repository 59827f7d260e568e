"""Changing a model's labels and settings, with the checks that come first."""

from msgspec.structs import replace

from bayesq.admin import waiting
from bayesq.model_store.bayes.intervals import in_words
from bayesq.model_store.storage.store import Store
from bayesq.producer import BayesqError, Client


def relabel(store: Store, client: Client, old: str, new: str, *, merging: bool) -> int:
    """Returns how many examples moved. A merge cannot be undone, so a rename never causes one."""
    exists = new.strip() in store.metadata(client.model).labels()
    if exists != merging:
        advice = (
            "exists already: use --merge to join the two"
            if exists
            else "does not exist: use --rename"
        )
        raise BayesqError(f"the label {new!r} {advice}")
    return client.operate("rename", old=old, new=new)


def check_target_precision(store: Store, model: str, target: float) -> bool:
    """Refuses a target that no threshold reaches. Returns False if that cannot be told yet."""
    options = replace(waiting.until_tuned(store, model).options, target_precision=target)
    if not (tuning := options.tuning) or not tuning.cutoffs:
        return False
    if options.effective_threshold() > 1:
        best = max(tuning.cutoffs, key=lambda cutoff: cutoff.precision)
        raise BayesqError(
            f"no threshold reaches a precision of {target:g} on these examples: the best is "
            + in_words(best.precision, best.answered * tuning.sample_size)
        )
    return True

"""The analyzer of each preset."""

from functools import lru_cache

from bayesq.model_store.text.analyzer import Analyzer
from bayesq.model_store.text.recipe import Recipe


@lru_cache(maxsize=16)
def analyzer_for(recipe: Recipe) -> Analyzer:
    # Imported on demand: nltk and jieba each take seconds and tens of megabytes.
    if recipe.preset == "classic":
        from bayesq.model_store.text.classic import ClassicAnalyzer

        return ClassicAnalyzer(recipe)
    if recipe.preset == "vote":
        from bayesq.model_store.text.vote import VoteAnalyzer

        return VoteAnalyzer(recipe)
    from bayesq.model_store.text.default import DefaultAnalyzer

    return DefaultAnalyzer(recipe)

"""The model: `text` makes features, `bayes` scores them, `storage` keeps the counts in Redis,
and `tuning` fits settings to the stored examples.
"""

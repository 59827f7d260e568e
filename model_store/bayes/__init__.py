"""The maths: counts to weights, weights to answers, and tuning. No Redis in here."""

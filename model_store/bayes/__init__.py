"""The maths: counts to weights, and weights to answers. No Redis in here."""

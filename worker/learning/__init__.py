"""From feedback entries to changed models. One worker learns at a time, so order holds."""

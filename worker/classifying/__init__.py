"""From inbox and bulk entries to published answers."""

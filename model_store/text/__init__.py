"""Text to features. Learning, scoring and explaining all go through one analyzer."""

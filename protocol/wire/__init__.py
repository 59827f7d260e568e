"""What travels through Redis: requests, answers, and the records of classified texts."""

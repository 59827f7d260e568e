"""What commands and the web both do. It reads Redis, and changes models through a client."""

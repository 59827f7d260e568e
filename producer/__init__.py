"""What upstream services import: the clients and the wire format."""

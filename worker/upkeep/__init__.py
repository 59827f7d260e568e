"""What keeps memory bounded and models current. One worker does a round about every second."""

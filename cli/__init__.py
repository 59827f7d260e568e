"""The command line, the local server and the console."""

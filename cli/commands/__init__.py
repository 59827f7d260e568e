"""One module for each group of related commands; `main.py` lists them."""

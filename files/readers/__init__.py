"""A reader for each format. It gives rows of cells, and leaves their meaning to `columns`."""

"""Token vectors in, a tree or a column of CoNLL-U out."""

"""Treebanks and word vectors, from files to integer batches."""

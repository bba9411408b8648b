# The baseline with SWAP, trained on the original trees.
base: arc-standard
swap: true

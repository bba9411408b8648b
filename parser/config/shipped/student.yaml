# What `distill` trains: each epoch has the treebank, and at least five times its words of a teacher's trees.
# It keeps its 60 epochs, since it gains so slowly that on a small dev it would seem to have levelled off.
base: accurate
beam: 1
averaging: 3
extra_share: 5

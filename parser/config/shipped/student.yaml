# What `distill` trains: each epoch has the treebank, and five times its words of a teacher's trees.
base: accurate
beam: 1
grafting: 0
averaging: 3
extra_share: 5

"""The options of a parser, and the YAML files that hold them."""

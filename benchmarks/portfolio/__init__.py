"""The recorded runs that `auto` starts from, and what is derived from them."""

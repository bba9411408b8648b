"""All that a GPU should be asked, in under ten minutes."""

"""What to train next, and storing what comes back. Only a driver writes to a ledger."""

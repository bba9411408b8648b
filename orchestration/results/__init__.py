"""What a sweep has found: its status, its exports and its report's input."""

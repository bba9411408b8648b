"""Where one parse goes wrong."""

"""`serve`: UDPipe's REST protocol and one page, over loaded models."""

"""Small layers that the encoder, the tagger and the heads share."""

"""Images on disk: finding, decoding, labelling and splitting them."""

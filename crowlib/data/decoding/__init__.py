"""The decoders behind `crowlib.data.images`, and the steps from samples to sRGB."""

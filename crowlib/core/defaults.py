"""Defaults of the command and of `crowlib.embed_folder`. Nothing is imported here."""

DISCOVER_BACKBONE = "siglip-base"
SEARCH_RESULTS = 20
METHOD = "crow-plus"
# Only these learn a classifier that can be saved and can label new images.
REUSABLE_METHODS = ("crow-plus", "crow")
EXPORT_FORMATS = (
    "folders",
    "csv",
    "huggingface",
    "ultralytics",
    "fiftyone",
    "label-studio",
    "onnx",
)
RESCUED_FOLDER = (
    ".last-copies"  # In an export, for the copies whose originals are gone.
)

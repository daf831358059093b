"""Label a folder from Python: python examples/two_folders.py SOURCE TARGET"""

import sys

import crowlib

source = crowlib.embed_folder(sys.argv[1])  # One subfolder per class.
target = crowlib.embed_folder(sys.argv[2])  # Any tree of images.

model = crowlib.CROWPlus(n_classes=None, random_state=0)
model.fit(source.features, source.labels, target.features)

print(f"The target holds about {model.n_classes_} classes.")
for path, name in zip(target.paths, model.predict_labels(target.features), strict=True):
    print(path, name)

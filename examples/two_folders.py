"""Label a folder from Python: python examples/two_folders.py SOURCE TARGET"""

import sys

import crowlib

# SOURCE has one subfolder per class, and TARGET is any tree of images.
folders = sys.argv[1:3]
source, target = (crowlib.embed_folder(each, scale_from=folders) for each in folders)

model = crowlib.CROWPlus(n_classes=None, random_state=0)
model.fit(source.features, source.labels, target.features)

print(f"The target holds about {model.n_classes_} classes.")
for path, name in zip(target.paths, model.predict_labels(target.features), strict=True):
    print(path, name)

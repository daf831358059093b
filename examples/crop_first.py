"""Cut out each object that a detector finds: python crop_first.py PHOTOS CROPS"""

import csv
import sys
from pathlib import Path

from PIL import Image, ImageOps
from transformers import pipeline

photos, crops = map(Path, sys.argv[1:3])
crops.mkdir()
detect = pipeline("object-detection", "facebook/detr-resnet-50")

with (crops / "crops.csv").open("w", newline="", encoding="utf-8") as file:
    table = csv.writer(file)
    table.writerow(["path", "photo"])
    jpegs = (p for p in photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    for number, photo in enumerate(sorted(jpegs)):
        image = ImageOps.exif_transpose(Image.open(photo)).convert("RGB")
        for place, found in enumerate(detect(image, threshold=0.7)):
            box = [found["box"][edge] for edge in ("xmin", "ymin", "xmax", "ymax")]
            image.crop(box).save(crops / (name := f"{number}-{place}.jpg"), quality=95)
            table.writerow([name, photo.relative_to(photos)])

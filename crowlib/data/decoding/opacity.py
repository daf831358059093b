"""Transparency: lay a picture on a background that shows it."""

from PIL import Image, ImageChops

from crowlib.data.decoding.frames import is_plain

NEARLY_WHITE = 224
WHITE_ARTWORK_SHARE = 0.98
# A true alpha band is fully clear or fully opaque in more than this share of the pixels.
MIN_EXTREME_SHARE = 0.001


def is_clear(image: Image.Image) -> bool:
    """Tell whether every pixel is fully transparent."""
    return image.has_transparency_data and not image.convert("RGBA").getbbox()


def flattened(image: Image.Image) -> Image.Image:
    """Return an RGB picture, on white unless that would hide it."""
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    image = image.convert("RGBA")
    alpha, colours = image.getchannel("A"), image.convert("RGB")
    counts = alpha.histogram()
    if sum(counts) in (counts[0], counts[255]):
        return colours
    graded = counts[0] + counts[255] <= MIN_EXTREME_SHARE * sum(counts)
    if graded and not is_plain(alpha) and not is_plain(colours):
        return colours  # The band is a measurement, such as infrared.
    background = "black" if _is_white_artwork(colours, alpha) else "white"
    page = Image.new("RGBA", image.size, background)
    return Image.alpha_composite(page, image).convert("RGB")


def _is_white_artwork(colours: Image.Image, alpha: Image.Image) -> bool:
    red, green, blue = colours.split()
    darkest = ImageChops.darker(ImageChops.darker(red, green), blue)
    white = darkest.point(lambda level: 255 * (level >= NEARLY_WHITE))

    def cover(counts: list[int]) -> int:
        return sum(opacity * count for opacity, count in enumerate(counts))

    return cover(alpha.histogram(white)) >= WHITE_ARTWORK_SHARE * cover(
        alpha.histogram()
    )

"""Which files are images: by their names, or else by their first bytes."""

import re

READ_SUFFIXES = frozenset(
    """.jpg .jpeg .jpe .jfif .jfi .jif .pjpeg .pjp .mpo .png .apng .webp .gif .bmp .dib
    .tif .tiff .btf .tf8 .svs .lsm .stk .heic .heif .hif .heics .avif .avifs .jp2 .j2k
    .j2c .jpc .jpf .jpx .jxl .ppm .pgm .pbm .pnm .pfm .psd .tga .pcx .qoi .ico""".split()
)
_UNREAD = {
    "a camera RAW file": """.dng .cr2 .cr3 .crw .nef .nrw .arw .srf .sr2 .raf .orf .rw2
        .rwl .pef .srw .x3f .3fr .fff .iiq .erf .kdc .dcr .mrw .mef .mos .gpr .raw""",
    "a vector drawing": ".svg .svgz .eps .ai .emf .wmf .cdr",
    "an editor's own file": ".xcf .psb .kra .ora .afphoto .clip",
    "a DICOM file": ".dcm .dicom .ima",
    "a scientific image format": """.fits .fit .fts .nii .nii.gz .nrrd .mha .mhd .mrc
        .dm3 .dm4 .czi .nd2 .lif .oib .oir .vsi .ims .ndpi .scn .mrxs .ecw .sid""",
    "a rare image format": """.exr .hdr .jxr .wdp .hdp .jls .bpg .flif .dds .icns .pam
        .sgi .ras .xbm .xpm .pict .pct .wbmp .dpx""",
}
# Images that crow does not read. They are listed as skipped, so that none vanishes.
UNREAD_SUFFIXES = {s: kind for kind, text in _UNREAD.items() for s in text.split()}
# Files that are never opened: labels and notes, and copies or parts of other files.
OTHER_SUFFIXES = frozenset(
    """.txt .csv .tsv .json .xml .yaml .yml .md .html .xmp .aae .db .npy .npz .h5 .mov
    .mp4 .thm .lrv .ovr .msk .bak .old .orig .tmp .part .partial .crdownload
    .thumbnail""".split()
)

SIGNATURE_BYTES = 132
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1|avi[fs])",  # AVIF is one too.
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JXL": rb"\0\0\0\x0cJXL |\xff\x0a",
    "PPM": rb"P[1-6f]\s+(#|\d+\s+\d)",
    "PSD": rb"8BPS\0\x01",
    "QOI": rb"qoif",
    "DICOM": rb".{128}DICM",
}


def suffix_of(name: str) -> str:
    """Return a file name's extension in lower case, or nothing if it has none."""
    if (name := name.lower()).endswith(".nii.gz"):
        return ".nii.gz"
    _, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return dot + suffix if dot else ""


def names_an_image(name: str) -> bool:
    suffix = suffix_of(name)
    return suffix in READ_SUFFIXES or suffix in UNREAD_SUFFIXES


def format_of(start: bytes) -> str | None:
    """Name the image format of a file that starts with these bytes, if it has one."""
    matching = (n for n, s in _SIGNATURES.items() if re.match(s, start, re.DOTALL))
    return next(matching, None)

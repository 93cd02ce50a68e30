"""A picture as the bytes of a file, keeping as much as the format can hold."""

import io
import zlib
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from weatherglass.errors import PictureError, unknown_name
from weatherglass.media.pictures import FORMATS, Picture
from weatherglass.media.pixels import to_float, to_type

SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    **dict.fromkeys((".ppm", ".pgm", ".pnm"), "PPM"),
    **{f".{name.lower()}": name for name in FORMATS},
}
QUALITY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95, "exact": True},
    "AVIF": {"quality": 90},
    "PNG": {"compress_level": 3},
}
HOLDS_ALPHA = ("PNG", "WEBP", "AVIF", "TIFF", "GIF")
EXIF_PREFIX = b"Exif\0\0"


def format_of(suffix: str) -> str:
    """Pillow's name for the format of `.jpg`, `JPG` and so on."""
    name = suffix.lower().lstrip(".")
    if f".{name}" not in SUFFIXES:
        raise unknown_name("format", name, sorted(known[1:] for known in SUFFIXES))
    return SUFFIXES[f".{name}"]


def without_private_metadata(picture: Picture) -> Picture:
    """Date, place and device go. What the picture needs to look right stays."""
    kept = {key: value for key, value in picture.metadata.items() if key in ("icc_profile", "dpi")}
    return replace(picture, metadata=kept)


def encode(picture: Picture, format: str) -> bytes:
    if picture.alpha is not None and format not in HOLDS_ALPHA:
        if to_float(picture.alpha).min() < 1:
            raise PictureError(f"{format} cannot hold this picture's transparency: write PNG")
        picture = replace(picture, alpha=None)
    if picture.rgb.dtype != np.uint8 and format == "TIFF":
        return _deep_tiff(picture)
    if picture.rgb.dtype != np.uint8 and format == "PNG":
        return _deep_png(picture)
    if picture.rgb.dtype != np.uint8 and format != "PPM":
        picture = picture.with_rgb(to_type(picture.rgb, np.uint8))
        if picture.alpha is not None:
            picture = replace(picture, alpha=to_type(picture.alpha, np.uint8))

    options = picture.jpeg_quality if format == "JPEG" and picture.jpeg_quality else None
    file = io.BytesIO()
    try:
        picture.to_image().save(
            file, format, **(options or QUALITY.get(format, {})), **picture.metadata
        )
    except (OSError, ValueError) as error:
        raise PictureError(f"cannot be written as {format}: {error}") from error
    return file.getvalue()


def _deep_png(picture: Picture) -> bytes:
    # OpenCV cannot write grey with alpha, so that becomes colour, and sheds its grey profile.
    if picture.grey and picture.alpha is not None:
        picture = replace(picture, grey=False, metadata=picture.metadata | {"icc_profile": None})
    array = to_type(picture.to_array(), np.uint16)
    if array.ndim == 3:
        array = array[..., [2, 1, 0, 3][: array.shape[2]]]
    kinds = {
        "exif": cv2.IMAGE_METADATA_EXIF,
        "xmp": cv2.IMAGE_METADATA_XMP,
        "icc_profile": cv2.IMAGE_METADATA_ICCP,
    }
    blocks = {
        kind: np.frombuffer(picture.metadata[key].removeprefix(EXIF_PREFIX), np.uint8)
        for key, kind in kinds.items()
        if picture.metadata.get(key)
    }
    _, data = cv2.imencodeWithMetadata(".png", array, list(blocks), list(blocks.values()))
    return data.tobytes()


def _deep_tiff(picture: Picture) -> bytes:
    """Pillow cannot write these pixels, and OpenCV drops the metadata.

    An EXIF block is a TIFF header, so Pillow writes that, and the pixels follow as one strip.
    """
    array = np.atleast_3d(picture.to_array())
    height, width, channels = array.shape
    strip = zlib.compress(array.astype(array.dtype.newbyteorder("<")).tobytes(), 1)
    exif = Image.Exif()
    exif.load(picture.metadata.get("exif", b""))
    tag = ExifTags.Base
    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II")
    groups = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)
    tags.update({key: exif.get_ifd(key) if key in groups else exif[key] for key in exif})
    dpi = picture.metadata.get("dpi", (None, None))
    layout = {
        tag.ImageWidth: width,
        tag.ImageLength: height,
        tag.BitsPerSample: (8 * array.itemsize,) * channels,
        tag.SampleFormat: (3 if array.dtype.kind == "f" else 1,) * channels,
        tag.SamplesPerPixel: channels,
        tag.PhotometricInterpretation: 1 if picture.grey else 2,
        tag.ExtraSamples: None if picture.alpha is None else 2,
        tag.Compression: 8,
        tag.RowsPerStrip: height,
        tag.StripOffsets: 0,  # Pillow adds the header's length
        tag.StripByteCounts: len(strip),
        tag.XResolution: dpi[0],
        tag.YResolution: dpi[1],
        tag.InterColorProfile: picture.metadata.get("icc_profile"),
        tag.XMLPacket: picture.metadata.get("xmp"),
    }
    tags.update({key: value for key, value in layout.items() if value is not None})
    file = io.BytesIO()
    tags.save(file)
    return file.getvalue() + strip

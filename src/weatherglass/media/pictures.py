"""A picture from a path, bytes, a PIL image or an array, and back again."""

import io
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, JpegImagePlugin, UnidentifiedImageError

from weatherglass.errors import PictureError
from weatherglass.media.pixels import Pixels, luminance, spread, to_type

ImageSource = str | os.PathLike[str] | bytes | Image.Image
Source = ImageSource | Pixels

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
SAMPLE_TYPES = ("uint8", "uint16", "float16", "float32", "float64")


@dataclass(frozen=True)
class Picture:
    """Upright RGB pixels, and all that is needed to give back what came in."""

    rgb: Pixels
    alpha: Pixels | None = None
    grey: bool = False
    format: str | None = None  # Pillow's name for the format that it was read from
    metadata: dict[str, Any] = field(default_factory=dict)  # as keywords of Pillow's `save`
    jpeg_quality: dict[str, Any] = field(default_factory=dict)  # likewise

    def with_rgb(self, rgb: Pixels) -> "Picture":
        return replace(self, rgb=rgb)

    def to_array(self) -> Pixels:
        """Grey or RGB, with alpha last if there is any."""
        colour = luminance(self.rgb) if self.grey else self.rgb
        return colour if self.alpha is None else np.dstack([colour, self.alpha])

    def to_image(self) -> Image.Image:
        """Pillow holds 16 bits only as plain grey; other deep pictures are rounded to 8."""
        array = self.to_array()
        if (array.ndim, array.dtype) != (2, np.uint16):
            array = to_type(array, np.uint8)
        image = Image.fromarray(array)
        image.info.update(self.metadata.items())
        return image

    def like(self, source: Source) -> Pixels | Image.Image:
        """A new array of the source's shape and type if that was an array; else a PIL image."""
        if not isinstance(source, np.ndarray):
            return self.to_image()
        array = self.to_array().reshape(source.shape)
        return array.astype(source.dtype, copy=np.may_share_memory(array, source))


def read(source: Source) -> Picture:
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        kind = type(source).__name__
        raise PictureError(f"expected a path, bytes, a PIL image or an array, not {kind}")
    try:
        if isinstance(source, Image.Image):
            return _from_image(source)
        return _decode(source if isinstance(source, bytes) else Path(source).read_bytes())
    except PictureError:
        raise
    except FileNotFoundError as error:
        raise PictureError("no such file") from error
    except UnidentifiedImageError as error:
        raise PictureError(f"not an image: the formats read are {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise PictureError(f"too large: {error}") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"the image is damaged: {error}"
        raise PictureError(cause) from error


def _from_array(array: Pixels) -> Picture:
    planes = array[..., None] if array.ndim == 2 else array
    if planes.ndim != 3 or planes.shape[2] > 4 or not array.size:
        raise PictureError(f"expected height x width, with up to 4 channels, not {array.shape}")
    if array.dtype.name not in SAMPLE_TYPES:
        raise PictureError(f"expected uint8, uint16 or floats in 0..1, not {array.dtype}")
    if array.dtype.kind == "f" and not (array.min() >= 0 and array.max() <= 1):
        raise PictureError(f"expected floats in 0..1, not {array.min()} to {array.max()}")
    native = np.float32 if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
    grey = planes.shape[2] < 3
    colour = np.ascontiguousarray(planes[..., 0] if grey else planes[..., :3], native)
    alpha = planes[..., -1] if planes.shape[2] in (2, 4) else None
    return Picture(spread(colour) if grey else colour, alpha, grey)


def _decode(data: bytes) -> Picture:
    if not data:
        raise PictureError("not an image: the file is empty")
    with Image.open(io.BytesIO(data), formats=FORMATS) as image:
        # A phone's MPO is one photo with extras (a depth or gain map), not an animation.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise PictureError("animations and files of several pages are not supported")
        stored = " ".join(str(tile.args) for tile in image.tile)  # such as RGB;16B, until loaded
        picture = _from_image(image)
        if ";16" in stored and image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA"):
            return replace(_with_all_bits(picture, image, data), grey="LA;" in stored)
        return picture


def _from_image(source: Image.Image) -> Picture:
    exif = source.getexif()
    image = source
    if exif.get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(source)
    metadata: dict[str, Any] = {
        key: image.info[key] for key in ("icc_profile", "dpi", "xmp") if key in image.info
    }
    if facts := _lasting_exif(exif):
        metadata["exif"] = facts.tobytes()
    if image.mode == "CMYK" and (profile := metadata.pop("icc_profile", None)):
        srgb = ImageCms.createProfile("sRGB")
        image = (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )

    if image.mode.startswith("I") or image.mode == "F":
        array = np.asarray(image)
        if image.mode == "I" and array.min() >= 0 and array.max() < 2**16:
            array = array.astype(np.uint16)
        if "transparency" in image.info:
            array = np.dstack([array, (array != image.info["transparency"]) * np.uint16(65535)])
    else:
        mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        mode += "A" if image.has_transparency_data else ""
        array = np.asarray(image if image.mode == mode else image.convert(mode))

    picture = replace(_from_array(array), format=source.format, metadata=metadata)
    if isinstance(source, JpegImagePlugin.JpegImageFile):
        quality = {
            "qtables": source.quantization,
            "subsampling": JpegImagePlugin.get_sampling(source),
        }
        picture = replace(picture, format="JPEG", jpeg_quality=quality)
    return picture


def _lasting_exif(exif: Image.Exif) -> Image.Exif:
    """Date, place, device and credit, without what describes the old pixels or their thumbnail."""
    tag = ExifTags.Base
    lasting = (tag.ImageDescription, tag.Make, tag.Model, tag.Software, tag.DateTime, tag.Artist)
    lasting_too = (tag.Copyright, tag.Rating, tag.XPTitle, tag.XPComment, tag.XPKeywords)
    kept = Image.Exif()
    kept.update({key: exif[key] for key in (*lasting, *lasting_too) if key in exif})
    for group in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
        if entries := dict(exif.get_ifd(group)):
            entries.pop(ExifTags.IFD.Interop, None)  # an offset into the old file
            kept[group] = entries
    return kept


def _with_all_bits(picture: Picture, image: Image.Image, data: bytes) -> Picture:
    """Pillow reads 16-bit colour as 8-bit, so OpenCV decodes the pixels again."""
    array = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None:
        raise PictureError("the image is damaged: its 16-bit pixels cannot be decoded")
    planes = [Image.fromarray(plane) for plane in cv2.split(array)]
    if image.format == "PNG":  # both libraries turn a TIFF upright by themselves
        for plane in planes:
            plane.info["exif"] = image.getexif().tobytes()
            ImageOps.exif_transpose(plane, in_place=True)
    blue, green, red, *alpha = map(np.asarray, planes)
    return replace(picture, rgb=cv2.merge([red, green, blue]), alpha=alpha[0] if alpha else None)

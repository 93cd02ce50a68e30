import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps

from weatherglass import PictureError
from weatherglass.media.encoding import encode, without_private_metadata
from weatherglass.media.opening import open_image
from weatherglass.media.pictures import Picture, read

Tag = ExifTags.Base
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
TAKEN = "2020:01:02 03:04:05"
sides, channels = st.integers(1, 40), st.sampled_from([(), (1,), (2,), (3,), (4,)])


def noise(shape, dtype):
    values = np.random.default_rng(0).random(shape)
    return (values * (1 if "float" in dtype else np.iinfo(dtype).max)).astype(dtype)


def file_of(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif[Tag.Orientation], exif[Tag.Make] = orientation, "Maker"
    exif[ExifTags.IFD.Exif] = {Tag.DateTimeOriginal: TAKEN}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    return exif.tobytes()


@given(sides, sides, channels, st.sampled_from(["uint8", "uint16", "float32"]))
def test_an_array_comes_back_as_an_equal_copy(height, width, depth, dtype):
    array = noise((height, width, *depth), dtype)[::-1]
    back = read(array).like(array)
    assert back.dtype == array.dtype
    assert not np.shares_memory(back, array)
    np.testing.assert_allclose(back, array, atol=1e-6)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("depth", [(), (3,), (4,)])
def test_lossless_formats_keep_every_bit(format, dtype, depth):
    array = noise((7, 9, *depth), dtype)
    np.testing.assert_array_equal(read(encode(read(array), format)).to_array(), array)


@pytest.mark.parametrize(
    ("format", "dtype"),
    [(name, "uint8") for name in ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF")]
    + [(name, "uint16") for name in ("PNG", "TIFF", "AVIF", "HEIF")],
)
def test_date_place_and_profile_last_unless_stripped(format, dtype):
    metadata = {"exif": camera_exif(), "icc_profile": PROFILE, "xmp": b"<x>Maker</x>"}
    picture = read(encode(Picture(noise((16, 16, 3), dtype), metadata=metadata), format))
    assert picture.rgb.dtype == dtype
    with open_image(io.BytesIO(encode(picture, format))) as kept:
        assert kept.getexif().get_ifd(ExifTags.IFD.Exif)[Tag.DateTimeOriginal] == TAKEN
        assert kept.getexif().get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] == "N"
        assert kept.info["icc_profile"] == PROFILE
        assert b"<x>Maker</x>" in kept.info["xmp"]
    stripped = encode(without_private_metadata(picture), format)
    assert b"Maker" not in stripped
    assert read(stripped).metadata.keys() & {"exif", "icc_profile"} == {"icc_profile"}


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_a_turned_photo_is_upright_once(scene, orientation, format):
    data = file_of(Image.fromarray(scene[:32, :48]), format, exif=camera_exif(orientation))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert upright.shape[:2] == ((48, 32) if orientation > 4 else (32, 48))
    np.testing.assert_array_equal(read(encode(read(data), "PNG")).rgb, upright)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_a_turned_16_bit_photo_is_upright(format):
    array = noise((4, 6, 3), "uint16")
    data = encode(Picture(array, metadata={"exif": camera_exif(6)}), format)
    np.testing.assert_array_equal(read(data).rgb, np.rot90(array, -1))


def test_16_bit_colour_from_another_writer_is_rgb():
    array = noise((5, 5, 3), "uint16")
    np.testing.assert_array_equal(
        read(cv2.imencode(".png", array[..., ::-1])[1].tobytes()).rgb, array
    )


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "JPEG"), ("P", "PNG"), ("P", "GIF")])
def test_other_modes_become_rgb(scene, psnr, mode, format):
    assert psnr(read(file_of(Image.fromarray(scene).convert(mode), format)).rgb, scene) > 20


def test_a_jpeg_keeps_its_own_quality(scene):
    data = file_of(Image.fromarray(scene), "JPEG", quality=98)
    tables = [Image.open(io.BytesIO(d)).quantization for d in (data, encode(read(data), "JPEG"))]
    assert tables[0] == tables[1]


def test_transparency_is_not_dropped_in_silence():
    with pytest.raises(PictureError, match="transparency"):
        encode(read(noise((4, 4, 4), "uint8")), "JPEG")


def test_bad_files_name_their_cause(scene):
    image = Image.fromarray(scene)
    moving = file_of(image, "GIF", save_all=True, append_images=[image.rotate(9)])
    causes = {b"": "empty", b"hello": "not an image", moving: "animations"}
    causes |= {file_of(image, format)[:9000]: "damaged" for format in ("JPEG", "PNG")}
    for data, cause in causes.items():
        with pytest.raises(PictureError, match=cause):
            read(data)


@pytest.mark.parametrize(
    "array",
    [
        np.zeros(5, np.uint8),
        np.zeros((3, 8, 8), np.uint8),
        np.zeros((0, 8, 3), np.uint8),
        np.zeros((4, 4, 3), int),
        np.full((4, 4, 3), 255.0),
        np.full((4, 4, 3), np.nan),
        [[0]],
    ],
)
def test_bad_arrays_say_what_is_expected(array):
    with pytest.raises(PictureError, match="expected"):
        read(array)

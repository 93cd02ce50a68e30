import numpy as np
import pytest

from weatherglass import WeatherglassError
from weatherglass.evaluation.labels import read_labels


@pytest.fixture
def table(tmp_path):
    def load(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return read_labels(tmp_path / "labels.csv")

    return load


@pytest.mark.parametrize(
    "text",
    [
        "path,rain,foggy\nx/a.jpg,1,\nb.jpg,0,0.5\n",
        "\ufeffPath;Rain;FOGGY\r\nx\\a.jpg;1;\r\nb.jpg;0;0,5\r\n;;\r\n",
        "My photos, 2020\n\nfile\train\tfoggy\tnote\nx/a.jpg\tTRUE\tNA\thi\n\nb.jpg\tno\t50%\n",
        '"path", "rain", "foggy"\n"x/a.jpg", 1.0\n"b.jpg", 0, .5',
    ],
)
def test_tables_as_people_save_them_read_alike(table, tmp_path, text):
    labels = table(text)
    assert labels.paths == [tmp_path / "x/a.jpg", tmp_path / "b.jpg"]
    assert labels.columns == {"rain": ("rain",), "foggy": ("foggy",)}
    np.testing.assert_array_equal(labels.values, [[1, np.nan], [0, 0.5]])


def test_rain_is_a_family_among_families(table):
    assert table("path,rain,wintry\na.jpg,1,0").columns["rain"] == ("rain", "clearing")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,1", "needs a header"),
        ("path,rain", "no rows"),
        ("path,rain\na.jpg,heavy", "line 2, rain: expected 0 to 1"),
        ("path,rain\na.jpg,0,5", "line 2: more cells"),
        ("path,rain\na.jpg,1\na.jpg,0", "line 3: a.jpg already has other labels"),
        ("path,rain,Rain\na.jpg,1,0", "two columns"),
    ],
)
def test_bad_tables_name_the_place(table, text, message):
    with pytest.raises(WeatherglassError, match=message):
        table(text)

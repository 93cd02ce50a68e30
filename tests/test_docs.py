import re
from pathlib import Path

import pytest
from skimage import data

from weatherglass.rendering.settings import LIMITS
from weatherglass.training.recipe import Recipe, read_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("src/*/weights/*.md")]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [
        pytest.param(code, id=page.name)
        for page in PAGES
        for code in pattern.findall(page.read_text(encoding="utf-8"))
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, save, clip, tmp_path, monkeypatch):
    clip("drive.mp4", [data.rocket()[:200, :300]] * 3)
    save("street.jpg", data.rocket())
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec(code, names)
    assert "wg" in names


@pytest.mark.parametrize("code", blocks("toml"))
def test_recipe_examples_are_valid(code, tmp_path):
    (tmp_path / "recipe.toml").write_text(code)
    assert read_recipe(tmp_path / "recipe.toml").task in code


@pytest.mark.parametrize(
    ("page", "names"), [("training", Recipe.model_fields), ("rendering", LIMITS)]
)
def test_every_setting_is_documented(page, names):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

"""What the teacher is asked about a photo, and how its replies become the 14 conditions."""

import numpy as np
from numpy.typing import NDArray

Chances = dict[str, NDArray[np.float32]]

TEMPLATES = ("a photo of {}.", "{}")
SHARPNESS = 117  # SigLIP's own learned scale

QUESTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "weather": {
        "none": (
            "an indoor room",
            "a close-up of an object",
            "a portrait",
            "a document or a drawing",
        ),
        "night": ("a street at night", "city lights on a clear night"),
        "dusk": ("a sunset", "a sunrise"),
        "sunny": (
            "sunny weather",
            "a sunny day with a clear blue sky",
            "a place in bright sunshine",
        ),
        "cloudy": (
            "cloudy weather",
            "an overcast day with a grey sky",
            "a place under a cloudy sky",
        ),
        "fog": ("foggy weather", "a misty, hazy day with low visibility", "smog", "a sandstorm"),
        "rain": ("rainy weather", "a wet street on a rainy day", "heavy rain falling"),
        "wintry": (
            "snowy weather",
            "a snow-covered place in winter",
            "frost and ice",
            "a snowstorm",
        ),
        "thunder": ("lightning in a thunderstorm", "a lightning bolt"),
    },
    "sky": {
        "cloudless": ("a clear blue sky with no clouds", "a cloudless sunny day"),
        "glaring": ("the bright sun blazing in the sky", "harsh glaring sunlight with sun rays"),
        "scattered": ("a blue sky with a few white clouds", "a partly cloudy day"),
        "cloudy": ("a sky full of clouds", "heavy dramatic clouds"),
        "overcast": ("a flat grey overcast sky", "a dull gloomy day with a white sky"),
    },
    "air": {
        "fog": ("white fog", "mist"),
        "smog": ("smog and air pollution", "yellow dust and haze"),
    },
    "rain": {
        "falling": ("streaks of heavy rain pouring down", "raindrops falling through the air"),
        "wet": ("a wet road on a grey day", "a flooded street", "drops on a window"),
        "clearing": ("the sun coming out after rain", "a rainbow"),
    },
    "winter": {
        "lying": (
            "snow lying on the ground after a snowfall",
            "snow-covered trees and mountains",
            "ice and frost",
        ),
        "light": ("a few light snowflakes falling",),
        "heavy": ("heavy snow falling, with snowflakes in the air",),
        "blizzard": ("a blizzard with blowing snow and whiteout",),
    },
}


def conclude(replies: dict[str, Chances]) -> Chances:
    """`weather` gives a family its chance, and the other questions share it among the members."""
    weather, sky, air, rain, winter = (replies[question] for question in QUESTIONS)
    fair = weather["sunny"] + weather["cloudy"]
    blue = sky["cloudless"] + sky["glaring"] + sky["scattered"]
    # Snow on the ground and a sunset leave the sky open; rain and thunder nearly settle it.
    open_sky = weather["wintry"] * winter["lying"] + 0.6 * weather["dusk"]
    sunny = 0.5 * weather["sunny"] + (0.5 * fair + open_sky) * blue
    grey = 0.5 * weather["cloudy"] + (0.5 * fair + open_sky) * (1 - blue + 0.3 * sky["scattered"])
    grey += 0.8 * (weather["rain"] + weather["thunder"]) + 0.6 * weather["wintry"] * (
        1 - winter["lying"]
    )
    falling = weather["wintry"] * (1 - winter["lying"])
    return {
        **_share(sunny, clear=sky["cloudless"] + sky["scattered"] + 0.1, extrasunny=sky["glaring"]),
        **_share(
            grey, cloudy=sky["cloudy"], overcast=sky["overcast"], neutral=0.5 * sky["scattered"]
        ),
        **_share(weather["fog"], foggy=air["fog"], smog=air["smog"]),
        **_share(weather["rain"], rain=1 - rain["clearing"], clearing=rain["clearing"]),
        **_share(
            falling, snow=winter["heavy"], snowlight=winter["light"], blizzard=winter["blizzard"]
        ),
        "frozen": weather["wintry"] * (0.7 + 0.3 * winter["lying"]),
        "thunder": weather["thunder"],
        "streaks": rain["falling"],
    }


def _share(chance: NDArray[np.float32], **members: NDArray[np.float32]) -> Chances:
    """The likeliest member gets the family's whole chance, as conditions do not exclude others."""
    most = np.maximum.reduce(list(members.values())) + 1e-12
    return {name: chance * share / most for name, share in members.items()}

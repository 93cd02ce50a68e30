"""What the teacher is asked about a photo, and how its replies become the 14 conditions."""

import numpy as np
from numpy.typing import NDArray

Chances = dict[str, NDArray[np.float32]]

# Each description is tried in each setting. Otherwise a dashcam frame would count as smog, only
# because pictures of smog often show roads.
TEMPLATES = (
    "a photo of {}.",
    "a dashcam view of a road, with {}.",
    "a town with buildings, with {}.",
    "a natural landscape, with {}.",
)
SHARPNESS = 117  # SigLIP's own learned scale

QUESTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "place": {
        "outdoors": ("an outdoor scene", "the sky", "the weather outside"),
        "indoors": ("the interior of a room", "a close-up of an object, animal or face"),
    },
    "weather": {
        "none": ("an animal", "a person", "a close-up of an object", "an indoor room"),
        "night": ("darkness at night", "lights on a clear night"),
        "dusk": ("a sunset",),
        "sunny": ("sunny weather", "a clear blue sky", "bright sunshine"),
        "cloudy": ("cloudy weather", "an overcast grey sky", "dry weather on a dull day"),
        "fog": ("foggy weather", "thick mist and low visibility", "thick smog", "a sandstorm"),
        "rain": ("rainy weather", "wet ground on a rainy day", "heavy rain falling"),
        "wintry": ("snowy weather", "snow on the ground", "frost and ice", "a snowstorm"),
        "thunder": ("lightning in a thunderstorm", "a lightning bolt"),
    },
    "light": {
        "blue": ("a blue sky", "a clear blue sky", "a sunny day"),
        "grey": ("a grey sky", "an overcast sky", "a cloudy sky"),
    },
    "sky": {
        "cloudless": ("a clear blue sky",),
        "glaring": ("the bright sun blazing in the sky", "harsh glaring sunlight"),
        "scattered": ("a blue sky with a few white clouds",),
        "cloudy": ("a sky full of clouds", "heavy dramatic clouds"),
        "overcast": ("a flat grey overcast sky", "a dull white sky"),
    },
    "air": {
        "fog": ("white fog", "mist"),
        "smog": ("smog and air pollution", "yellow dust and haze"),
    },
    "rain": {
        "falling": ("streaks of heavy rain pouring down", "raindrops falling through the air"),
        "wet": ("wet ground on a grey day", "a flood", "drops on a window", "dew"),
        "clearing": ("the sun coming out after rain", "a rainbow"),
    },
    "winter": {
        "lying": ("snow lying on the ground", "snow-covered trees", "ice and frost"),
        "light": ("a few light snowflakes falling",),
        "heavy": ("heavy snow falling, with snowflakes in the air",),
        "blizzard": ("a blizzard with blowing snow and whiteout",),
    },
}


def conclude(replies: dict[str, Chances]) -> Chances:
    """`weather` gives a family its chance, and the other questions share it among the members.

    The teacher's cache holds these results: delete it after changing them.
    """
    place, weather, light, sky, air, rain, winter = (replies[name] for name in QUESTIONS)
    outdoors = (2 * place["outdoors"]).clip(max=1)
    falling = (weather["wintry"] * (1 - winter["lying"])) ** 1.3
    # Lying snow and a sunset leave the sky open; rain, falling snow and thunder nearly settle it.
    fair = weather["sunny"] + weather["cloudy"]
    open_sky = 0.7 * fair + weather["wintry"] * winter["lying"] + 0.7 * weather["dusk"]
    open_sky += weather["none"] * place["outdoors"]
    sunny = 0.3 * weather["sunny"] + open_sky * light["blue"]
    grey = 0.3 * weather["cloudy"] + open_sky * light["grey"]
    grey += 0.8 * (weather["rain"] + weather["thunder"] + falling)
    clear = sky["cloudless"] + sky["scattered"] + 0.1
    return {
        **_share(outdoors * sunny, clear=clear, extrasunny=0.3 * sky["glaring"]),
        **_share(
            outdoors * grey,
            cloudy=sky["cloudy"],
            overcast=sky["overcast"],
            neutral=0.5 * sky["scattered"],
        ),
        **_share(outdoors * weather["fog"], foggy=air["fog"], smog=air["smog"]),
        **_share(outdoors * weather["rain"], rain=1 - rain["clearing"], clearing=rain["clearing"]),
        **_share(
            falling, snow=winter["heavy"], snowlight=winter["light"], blizzard=winter["blizzard"]
        ),
        "frozen": weather["wintry"] ** 1.5 * (0.7 + 0.3 * winter["lying"]),
        "thunder": outdoors * weather["thunder"],
        "streaks": rain["falling"],
    }


def _share(chance: NDArray[np.float32], **members: NDArray[np.float32]) -> Chances:
    """The likeliest member gets the family's whole chance, as conditions do not exclude others."""
    most = np.maximum.reduce(list(members.values())) + 1e-12
    return {name: chance * share / most for name, share in members.items()}

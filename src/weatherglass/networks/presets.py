"""Named settings for each network. A recipe's other `network` settings override its preset's."""

from typing import Any

_WINDOWED = {"architecture": "rsformer", "kernel": 7, "window": 16, "layer_scale": 0.1}

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "cleaner": {
        "paper": {"architecture": "rsformer"},
        "small": _WINDOWED | {"width": 24, "blocks": (2, 3, 4), "refinement_blocks": 1},
        "tiny": _WINDOWED | {"width": 8, "blocks": (1, 1, 2), "refinement_blocks": 0},
    },
    "estimator": {
        "paper": {"backbone": "swin_tiny_patch4_window7_224.ms_in1k", "summary_width": 0},
    },
    "scout": {},
}

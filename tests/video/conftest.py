from fractions import Fraction

import av
import numpy as np
import pytest


def write_clip(path, pictures, times=None, codec="libx264", layout="yuv420p", sound=None, **facts):
    """`times` are in ms. `facts` may hold muxer options, a turn, tags, or colour codes."""
    times = times or [40 * number for number in range(len(pictures))]
    with av.open(str(path), "w", options=facts.pop("options", {})) as file:
        file.metadata.update(facts.pop("tags", {}))
        video = file.add_stream(codec, 25, {"crf": "8", "x265-params": "log-level=none"})
        video.height, video.width = pictures[0].shape[:2]
        video.pix_fmt = layout
        video.time_base = video.codec_context.time_base = Fraction(1, 1000)
        if turn := facts.pop("turn", None):
            video.set_display_rotation(*turn)
        for name, value in facts.items():
            setattr(video.codec_context, name, value)
        audio = file.add_stream(sound, 48000) if sound else None
        for time, rgb in zip(times, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24").reformat(
                format=layout,
                dst_colorspace=facts.get("colorspace"),
                dst_color_range=facts.get("color_range"),
            )
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode())
        if audio:
            audio.metadata["language"] = "nor"
            wave = np.sin(np.arange(48 * times[-1], dtype=np.float32) / 9)[None]
            frame = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            file.mux([*audio.encode(frame), *audio.encode()])
    return path


@pytest.fixture
def clip(tmp_path):
    return lambda name, *given, **more: write_clip(tmp_path / name, *given, **more)


@pytest.fixture
def frames_of():
    def decode(path):
        with av.open(str(path)) as file:
            return list(file.decode(video=0))

    return decode

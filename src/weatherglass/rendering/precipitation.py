"""How rain and snow look at a given strength, on a picture about 480 pixels high."""

from dataclasses import replace

from numpy.random import Generator

from weatherglass.rendering.particles import Layer, Shower

REFERENCE_SIDE_PX = 480


def rain(strength: float, wind_deg: float, rng: Generator) -> Shower:
    """Far drops are many, short and faint; near ones are few, long and out of focus."""
    exposure = rng.uniform(0.7, 1.4)
    far = Layer(
        coverage=0.5 * strength,
        length_px=13 * exposure,
        sigma_px=0.45,
        brightness=0.16 + 0.16 * strength,
        angle_deg=wind_deg,
        scatter_deg=3,
        faintness=1.5,
        ripple=0.3,
    )
    middle = replace(
        far,
        coverage=0.26 * strength,
        length_px=32 * exposure,
        sigma_px=0.65,
        brightness=0.32 + 0.26 * strength,
        ripple=0.5,
    )
    near = replace(
        middle, coverage=0.1 * strength**1.5, length_px=75 * exposure, sigma_px=1.3, brightness=0.36
    )
    return Shower((far, middle, near), colour=(0.88, 0.9, 0.93), occlusion=0.85, patchiness=0.15)


def snow(strength: float, wind_deg: float, rng: Generator, speed: float = 1) -> Shower:
    """Flakes of four sizes. `speed` draws them out along the wind."""
    smear = speed * rng.uniform(0.8, 1.6)
    sizes = (  # coverage, sigma, brightness, hardness
        (0.12 * strength, 0.55, 0.6, 0.0),
        (0.08 * strength, 0.95, 0.85, 0.3),
        (0.045 * strength**1.3, 1.7, 0.85, 0.4),
        (0.03 * strength**1.6, 4.2, 0.5, 0.2),
    )
    layers = tuple(
        Layer(
            coverage=coverage,
            length_px=2.2 * sigma * smear,
            sigma_px=sigma,
            brightness=brightness,
            angle_deg=wind_deg,
            scatter_deg=30 / speed,
            faintness=0.7,
            taper=0.5,
            wobble=0.7,
            hardness=hardness,
        )
        for coverage, sigma, brightness, hardness in sizes
    )
    return Shower(layers, colour=(0.96, 0.97, 1), patchiness=0.12)

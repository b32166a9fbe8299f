"""The rarer ways to write a colour. Each gives 0xAARRGGBB, or None."""

import colorsys
import math
import re
from functools import lru_cache

import webcolors

OPAQUE = 0xFF000000
LIGHT_SYSTEM_COLOURS = (
    "activecaption appworkspace background buttonface buttonhighlight buttonshadow canvas field "
    "highlighttext inactivecaption infobackground menu scrollbar selecteditemtext threedface "
    "threedhighlight window"
)
DARK_SYSTEM_COLOURS = "buttontext canvastext captiontext fieldtext infotext menutext windowtext"
NAMED = {
    **{name.encode(): OPAQUE | int(webcolors.name_to_hex(name)[1:], 16) for name in webcolors.names()},
    **dict.fromkeys(LIGHT_SYSTEM_COLOURS.encode().split(), OPAQUE | 0xFFFFFF),
    **dict.fromkeys(DARK_SYSTEM_COLOURS.encode().split(), OPAQUE),
    b"rebeccapurple": OPAQUE | 0x663399,
    b"transparent": 0,
}

FUNCTION = re.compile(rb"(rgb|hsl|hwb|(?:ok)?l(?:ab|ch)|color)a?\(\s*(?:srgb |display-p3 )?([^()]*)\)?")
ARGUMENT = re.compile(rb"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?|none)(%|deg|grad|rad|turn|)")
SEPARATOR = re.compile(rb"[\s,/]+")
DEGREES = {b"grad": 0.9, b"rad": 180 / math.pi, b"turn": 360.0}
# What 100% stands for in each of a function's first three arguments.
FULL_SCALE = {
    b"rgb": (255, 255, 255),
    b"color": (1, 1, 1),
    b"lab": (100, 125, 125),
    b"lch": (100, 150, 1),
    b"oklab": (1, 0.4, 0.4),
    b"oklch": (1, 0.4, 1),
}
# CSS Color 4: from Oklab to cone responses and on to linear sRGB, and from XYZ (D50) to linear sRGB.
OKLAB_TO_CONES = ((1, 0.3963, 0.2158), (1, -0.1056, -0.0639), (1, -0.0895, -1.2915))
CONES_TO_RGB = ((4.0767, -3.3077, 0.2310), (-1.2684, 2.6098, -0.3413), (-0.0042, -0.7034, 1.7076))
XYZ_TO_RGB = ((3.1341, -1.6174, -0.4907), (-0.9788, 1.9163, 0.0334), (0.0720, -0.2290, 1.4054))
D50_WHITE = (0.9643, 1.0, 0.8251)


@lru_cache(maxsize=1024)
def from_function(value: bytes) -> int | None:
    found = FUNCTION.fullmatch(value.lower())
    texts = SEPARATOR.split(found[2].strip()) if found else []
    arguments = [each for text in texts if (each := ARGUMENT.fullmatch(text))]
    if not found or not 3 <= len(arguments) == len(texts) <= 4:
        return None
    numbers = [
        max(-1e4, min(1e4, float(each[1].replace(b"none", b"0"))))
        * (scale / 100 if each[2] == b"%" else DEGREES.get(each[2], 1))
        for each, scale in zip(arguments, (*FULL_SCALE.get(found[1], (1, 100, 100)), 1), strict=False)
    ]
    channels = (numbers[3] if numbers[3:] else 1, *_to_rgb(found[1], *numbers[:3]))
    return int.from_bytes(bytes(round(255 * _clamped(channel)) for channel in channels))


@lru_cache(maxsize=1024)
def from_attribute(value: bytes) -> int:
    """HTML's rules for a legacy colour value, by which any text is a colour."""
    digits = re.sub(rb"[^0-9a-f]", b"0", value.lower().removeprefix(b"#"))
    size = max(1, -(-len(digits) // 3))
    channels = [digits.ljust(3 * size, b"0")[at * size : (at + 1) * size][-8:] for at in range(3)]
    while len(channels[0]) > 2 and all(channel.startswith(b"0") for channel in channels):
        channels = [channel[1:] for channel in channels]
    return OPAQUE | int.from_bytes(bytes(int(channel[:2], 16) for channel in channels))


def _to_rgb(space: bytes, first: float, second: float, third: float) -> tuple[float, ...]:
    if space == b"rgb":
        return first / 255, second / 255, third / 255
    if space == b"color":
        return first, second, third
    if space == b"hsl":
        return colorsys.hls_to_rgb(first / 360 % 1, _clamped(third / 100), _clamped(second / 100))
    if space == b"hwb":
        white, black = (max(0, each) / max(100, second + third) for each in (second, third))
        return tuple(
            white + (1 - white - black) * each for each in colorsys.hsv_to_rgb(first / 360 % 1, 1, 1)
        )
    if space.endswith(b"lch"):
        second, third = second * math.cos(math.radians(third)), second * math.sin(math.radians(third))
    if space.startswith(b"ok"):
        linear = _times(CONES_TO_RGB, [each**3 for each in _times(OKLAB_TO_CONES, [first, second, third])])
    else:
        middle = (first + 16) / 116
        roots = middle + second / 500, middle, middle - third / 200
        cubes = [root**3 if root > 6 / 29 else (116 * root - 16) / 903.3 for root in roots]
        linear = _times(XYZ_TO_RGB, [cube * white for cube, white in zip(cubes, D50_WHITE, strict=True)])
    return tuple(1.055 * each ** (1 / 2.4) - 0.055 if each > 0.0031 else 12.92 * each for each in linear)


def _times(matrix: tuple[tuple[float, ...], ...], vector: list[float]) -> list[float]:
    return [row[0] * vector[0] + row[1] * vector[1] + row[2] * vector[2] for row in matrix]


def _clamped(number: float) -> float:
    return max(0.0, min(1.0, number))

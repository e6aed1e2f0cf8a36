"""Draws ratios as bars on a logarithmic axis, in SVG."""

import math
from xml.sax.saxutils import escape

WIDTH = 760
ROW_HEIGHT = 20
TOP = 48
LABELS_END = 230


def draw_ratios(ratios: list[tuple[str, float]]) -> str:
    lowest = math.floor(math.log2(min(0.5, *(ratio for _, ratio in ratios))))
    highest = math.ceil(math.log2(max(2, *(ratio for _, ratio in ratios))))
    bottom = TOP + ROW_HEIGHT * len(ratios)

    def x_of(ratio: float) -> float:
        return LABELS_END + 40 + (WIDTH - LABELS_END - 90) * (math.log2(ratio) - lowest) / (highest - lowest)

    def text(x: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 10}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 18, "middle", "The fastest peer's time over Kera's: further right is better"),
    ]
    for power in range(lowest, highest + 1):
        x = x_of(2.0**power)
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{"#ddd" if power else "#222"}"/>')
        parts.append(text(x, TOP - 9, "middle", f"{2.0**power:g}×"))
    for number, (name, ratio) in enumerate(ratios):
        y = TOP + ROW_HEIGHT * number
        left, right = sorted((x_of(1), x_of(ratio)))
        colour = "#2a6fb0" if ratio >= 1 else "#d9822b"
        parts.append(f'<rect x="{left:.1f}" y="{y + 3}" width="{right - left:.1f}" height="14" fill="{colour}"/>')
        parts.append(text(LABELS_END, y + 14, "end", name))
        parts.append(text(right + 5, y + 14, "start", f"{ratio:.2f}"))
    return "\n".join([*parts, "</svg>\n"])

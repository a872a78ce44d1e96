"""Draw the comparison: `python -m benchmarks.chart FIGURES.json > docs/images/comparison.svg`."""

import json
import sys
from pathlib import Path

BOTS = {"Handrail": "#0f8a72", "LangGraph": "#8b949e", "Agents SDK": "#8b949e"}
COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, LABEL_WIDTH, BAR_WIDTH = 2, 420, 110, 85, 265


def panel(title, values):
    """Each peer is drawn at its best setting for this measure, and Handrail at its default."""
    best = {bot: min(value for name, value in values.items() if name.startswith(bot)) for bot in BOTS}
    best["Handrail"] = values["Handrail"]
    yield f'<text y="14" font-weight="600">{title}</text>'
    for row, (bot, value) in enumerate(best.items()):
        width, top = BAR_WIDTH * value / max(best.values()), 26 + 22 * row
        yield f'<text y="{top + 13}">{bot}</text>'
        yield f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.1f}" height="17" rx="2" fill="{BOTS[bot]}"/>'
        yield f'<text x="{LABEL_WIDTH + width + 6:.1f}" y="{top + 13}">{value:,.1f}</text>'


def chart(figures):
    width, height = COLUMNS * PANEL_WIDTH + 20, -(-len(figures) // COLUMNS) * PANEL_HEIGHT + 20
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif">'
    yield '<rect width="100%" height="100%" rx="8" fill="#fff"/>'
    for number, (title, values) in enumerate(figures.items()):
        left, top = 20 + number % COLUMNS * PANEL_WIDTH, 16 + number // COLUMNS * PANEL_HEIGHT
        yield f'<g transform="translate({left} {top})" font-size="13" fill="#1f2328">'
        yield from panel(title, values)
        yield "</g>"
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(chart(json.loads(Path(sys.argv[1]).read_text()))))

"""The chart of the manual's performance page."""

WIDTH, LABELS, LONGEST, LINE = 720, 110, 500, 20
OURS, OTHERS = "#0f766e", "#9ca8a3"


def bars(rows: list[tuple[str, str, dict[str, float]]]) -> str:
    """One group for each job, on a scale of its own. The first value of a group is turnlog's."""
    shapes, y = [], 0
    for job, unit, values in rows:
        y += LINE + 8
        better = "more" if unit == "requests/s" else "less"
        shapes.append(
            f'<text x="12" y="{y}"><tspan font-weight="bold">{job}</tspan> ({unit}; {better} is better)</text>'
        )
        for index, (name, value) in enumerate(values.items()):
            y, length = y + LINE, max(round(LONGEST * value / max(values.values())), 1)
            shapes += [
                f'<text x="12" y="{y}">{name}</text>',
                f'<rect x="{LABELS}" y="{y - 12}" width="{length}" height="14" fill="{OTHERS if index else OURS}"/>',
                f'<text x="{LABELS + length + 6}" y="{y}">{value:,.{1 if unit == "ms" else 0}f}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + LINE}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#1b211f">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])

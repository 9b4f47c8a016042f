"""A bar chart in SVG, which reads on a light page and on a dark one."""

WIDTH, LABELS, LONGEST_BAR, LINE = 640, 130, 430, 26
NAMES = {
    "scraper": "Scraper",
    "scrapy": "Scrapy",
    "scrapy-tuned": "Scrapy, tuned",
    "crawlee": "Crawlee",
    "bare": "Bare script",
    "bytewax": "Bytewax",
    "loop": "Plain loop",
}


def chart(panels: dict[str, dict[str, float]]) -> str:
    """One panel for each title, with a bar for each contestant's seconds."""
    parts, y = [], 0
    for title, seconds in panels.items():
        y += LINE
        parts.append(f'<text y="{y - 6}" font-weight="600">{title}</text>')
        for name, taken in sorted(seconds.items(), key=lambda entry: entry[1]):
            length = round(LONGEST_BAR * taken / max(seconds.values()))
            colour = "#1a9870" if name == "scraper" else "#9aa4af"
            parts += [
                f'<text y="{y + 16}">{NAMES[name]}</text>',
                f'<rect x="{LABELS}" y="{y + 2}" width="{length}" height="18" fill="{colour}"/>',
                f'<text x="{LABELS + length + 8}" y="{y + 16}">{taken:.1f} s</text>',
            ]
            y += LINE
        y += LINE // 2
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" fill="#768390" '
        'font-family="system-ui, sans-serif" font-size="14">\n' + "\n".join(parts) + "\n</svg>\n"
    )

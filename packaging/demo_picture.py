"""Draws the coloured output of `toolmoat demo` as SVG. `just picture` runs it."""

import html
import re
import sys

STYLES = {
    "1": "font-weight:bold",
    "2": "opacity:.6",
    "31": "fill:#ff7b72",
    "32": "fill:#56d364",
    "33": "fill:#e3b341",
}
ESCAPE = re.compile(r"\x1b\[([0-9;]*)m")
COLUMN, ROW, MARGIN = 7.85, 17, 16


def draw_line(line: str) -> str:
    spans: list[str] = []
    codes: list[str] = []
    for index, part in enumerate(ESCAPE.split(line)):
        if index % 2:
            codes = [] if part in ("", "0") else codes + part.split(";")
        elif part:
            style = ";".join(STYLES[code] for code in codes if code in STYLES)
            spans.append(f'<tspan style="{style}">{html.escape(part)}</tspan>' if style else html.escape(part))
    return "".join(spans)


def draw(lines: list[str]) -> str:
    width = round(max(len(ESCAPE.sub("", line)) for line in lines) * COLUMN) + 2 * MARGIN
    rows = [
        f'<text x="{MARGIN}" y="{MARGIN + ROW * number}" xml:space="preserve">{draw_line(line)}</text>'
        for number, line in enumerate(lines, 1)
        if line
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {ROW * len(lines) + 2 * MARGIN}"',
            ' font-family="ui-monospace, Menlo, Consolas, monospace" font-size="13" fill="#e6edf3">',
            '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
            *rows,
            "</svg>",
        ]
    )


def excerpt(lines: list[str]) -> list[str]:
    """The attack that uses only granted tools, and the verdict, without their audit records."""
    attack, aside, verdict = (
        next(number for number, line in enumerate(lines) if ESCAPE.sub("", line).startswith(title))
        for title in ("3. ", "4. ", "The evidence")
    )
    shown, in_audit = [], False
    for line in lines[attack:aside]:
        # A step's audit records come last, and an empty line ends the step.
        in_audit = bool(line) and (in_audit or "event=" in line)
        if not in_audit:
            shown.append(line)
    return ["…", *shown, "…", *lines[verdict:]]


if __name__ == "__main__":
    print(draw(["$ toolmoat demo", *excerpt(sys.stdin.read().splitlines())]))

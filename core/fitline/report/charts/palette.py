"""Charts are drawn in light colours, which any viewer or printer shows. A style sheet swaps each for its dark twin."""

PAPER, INK, MUTED, GRID = "#ffffff", "#1d2530", "#5b6572", "#e6e8ea"
_SERIES = {
    "#14708a": "#5fbdd6",
    "#c8571b": "#f29a63",
    "#7352b5": "#b59cf0",
    "#3f8537": "#86c97c",
    "#b83a78": "#ee8bbb",
    "#9a7a08": "#dcc05a",
    "#3558c9": "#8fa8f7",
    "#7a5c4a": "#c4a896",
}
SERIES = tuple(_SERIES)
MAIN, CONTRAST = SERIES[:2]
_DARK = {PAPER: "#1a1f26", INK: "#e7eaee", MUTED: "#a0a9b5", GRID: "#2e353f"} | _SERIES

_SWAPS = "".join(
    f'.chart [{paint}="{light}"]{{{paint}:{dark}}}' for light, dark in _DARK.items() for paint in ("fill", "stroke")
)
DARK_STYLE = f"@media screen and (prefers-color-scheme:dark){{{_SWAPS}}}"

"""Showing a report in a notebook."""

_FRAME_STYLE = "width: 100%; height: 720px; border: 0; resize: vertical"


def framed(html: str) -> str:
    """In a frame of its own, the report's styles and the notebook's do not meet."""
    document = html.replace("&", "&amp;").replace('"', "&quot;")
    return f'<iframe title="fitline report" sandbox style="{_FRAME_STYLE}" srcdoc="{document}"></iframe>'

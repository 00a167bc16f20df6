"""A chart as SVG that is small, and that a strict content security policy lets into a page."""

import io
import re
import warnings
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import matplotlib

from fitline.report.charts.canvas import Chart, house_style
from fitline.report.charts.palette import DARK_STYLE
from fitline.report.words import shorten

_NAMESPACE = "http://www.w3.org/2000/svg"
_FONTS = "-apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, 'PingFang SC', 'Microsoft YaHei', sans-serif"
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_LONGEST_CAPTION = 2000
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


def inline(chart: Chart) -> str:
    """For a page that has `DARK_STYLE` itself."""
    return tostring(_tree(chart), encoding="unicode")


def standalone(chart: Chart) -> str:
    root = _tree(chart)
    SubElement(root, "desc").text = shorten(chart.caption, _LONGEST_CAPTION)
    SubElement(root, "style").text = DARK_STYLE
    # Only a file needs the old spelling of links, for the sake of office programs.
    root.set("xmlns:xlink", "http://www.w3.org/1999/xlink")
    for element in root.iter("use"):
        element.set("xlink:href", element.attrib.pop("href"))
    return tostring(root, encoding="unicode")


def _tree(chart: Chart) -> Element:
    root = fromstring(_saved(chart))
    for element in root.iter():
        _tidy(element)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag != "style"]
        _share_paint(parent)
    root.attrib = {
        "xmlns": _NAMESPACE,
        "viewBox": root.attrib["viewBox"],
        "class": "chart",
        "role": "img",
        "aria-label": chart.title,
        "font-family": _FONTS,
        "stroke-linejoin": "round",
    }
    return root


@house_style()
def _saved(chart: Chart) -> str:
    figure = chart.axes.get_figure(root=True)
    assert figure
    out = io.StringIO()
    # The salt makes ids repeatable, and different from those of the other charts in a report.
    with matplotlib.rc_context({"svg.hashsalt": chart.title}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the font only measures; the viewer's draws
        figure.savefig(out, format="svg", metadata=_NO_METADATA)
    return out.getvalue()


def _tidy(element: Element) -> None:
    """Style attributes, which the policy forbids, become presentation attributes, which the dark style selects by."""
    element.tag = _without_namespace(element.tag)
    attributes = {_without_namespace(name): value for name, value in element.attrib.items()}
    for declaration in filter(None, attributes.pop("style", "").split(";")):
        name, _, value = declaration.partition(":")
        attributes[name.strip()] = value.strip()
    attributes.pop("font-family", None)
    if element.tag == "g":
        attributes.pop("id", None)  # "axes_1" and its like would repeat in a report
    for name in attributes.keys() & {"d", "x", "y"}:
        attributes[name] = " ".join(_SPARE_DIGITS.sub("", attributes[name]).split())
    element.attrib = attributes
    element.tail = None  # the white space between elements
    if element.tag != "text":
        element.text = None


def _without_namespace(name: str) -> str:
    """ElementTree writes a name as {namespace}name."""
    return name.rpartition("}")[2]


def _share_paint(group: Element) -> None:
    """Thousands of points inherit one colour from their group, rather than each repeating it."""
    is_group_of_points = group.tag == "g" and len(group) > 0 and all(child.tag == "use" for child in group)
    if not is_group_of_points:
        return
    for name in "fill", "fill-opacity":
        paints = {child.get(name) for child in group}
        if len(paints) == 1 and None not in paints:
            group.set(name, group[0].attrib[name])
            for child in group:
                del child.attrib[name]

"""Where a table ends and another begins: what to do with each section that `openings` finds.

A section is left out only if its cells bear that out. In doubt the user is asked, and `header_row` settles it: the
table then ends at the next row of other names, and keeps every section before that.
"""

from dataclasses import replace

from fitline.errors import UnreadableFile, UnreadableValue
from fitline.notices import listing
from fitline.read.grid import Findings, Lines
from fitline.read.layout.openings import find_sections
from fitline.read.layout.section import Section
from fitline.read.layout.stretch import Stretch
from fitline.read.layout.totals import is_total_label, likely_totals, speaks_of_totals

_LONGEST_SUMMARY = 400  # rows
_FEW_ROWS = 12


def up_to_other_names(stretch: Stretch) -> Stretch:
    """The stretch without a second table that has names of its own. Whatever could be data stays."""
    for section in find_sections(stretch):
        _refuse_rearranged_names(section)
        if _has_other_names(section):
            return _cut(stretch, section)
    return stretch


def up_to_next_table(stretch: Stretch) -> Stretch:
    """The stretch without a second table of any kind, even a summary in the same columns."""
    for section in find_sections(stretch):
        _refuse_rearranged_names(section)
        if _has_other_names(section):
            return _cut(stretch, section)
        if _may_have_other_names(section):
            if not stretch.header.is_given:
                raise _names_or_data(section)
            return _cut(stretch, section)
        if not _is_placed_like_summary(section):
            continue
        if _is_summary(section):
            return _cut(stretch, section)
        if _may_be_summary(section):
            stretch = _with_doubt(stretch, section)
    return stretch


def _cut(stretch: Stretch, section: Section) -> Stretch:
    """A smaller table is left out. Of a larger one, only the user can say which is meant."""
    line = section.line
    if section.is_followed_by_header:
        detail = f"Another table starts on line {line:,}, between two parts of the first. Delete it, or move it away."
        raise UnreadableFile(detail, line=line)
    if not stretch.ends_table:
        detail = f"Another table starts on line {line:,}. Save each table as a file or a sheet of its own."
        raise UnreadableFile(detail, line=line)
    if section.rows_to_end >= section.rows_above and not stretch.header.is_given:
        detail = (
            f"Another table starts on line {line:,}. Set header_row to the line of names of the table that you want."
        )
        raise UnreadableFile(detail, line=line, fixes=_choice_of_tables(section))
    skipped = Lines.of(stretch.chunk.lines[section.start :])
    other_tables = Lines() if section.names_row is None else Lines.of([line])
    return stretch.above(section.start, Findings(skipped, other_tables=other_tables))


def _choice_of_tables(section: Section) -> list[dict[str, object]]:
    lines = [section.stretch.header.line, section.line]
    return [{"header_row": line} for line in lines if line]


def _refuse_rearranged_names(section: Section) -> None:
    """Files that were joined end to end may have their columns in different orders."""
    if not section.has_new_names or not len(section.rows):
        return
    written = set(section.names) - {""}
    # A column may also have been added or dropped, unless the rows are few enough to be a summary.
    may_be_altered = 2 * section.rows_to_end > section.rows_above and not section.stretch.header.is_given
    for own in section.header_names:
        has_moved = any(name and name != own_name for name, own_name in zip(section.names, own, strict=True))
        is_reordered = written == set(own) - {""}
        shares_most = 2 * len(written & set(own)) > len(written)
        if has_moved and (is_reordered or (shares_most and may_be_altered)):
            raise UnreadableFile(
                f"Line {section.line:,} names the columns again, but not as the header does. Give the rows under it "
                "the same columns in the same order, or save them as a file of their own.",
                line=section.line,
            )


def _has_other_names(section: Section) -> bool:
    """Whether something proves that its first row is names, and not data with words for numbers: Tom,absent,sick."""
    if not section.may_open_with_names:
        return False
    if section.has_years_for_names:
        return True
    words = len(section.words_for_values)
    if len(section.rows) > 1 and section.has_other_shape:
        return words > 0 or section.is_set_apart or section.shares_a_name
    if not words:
        return False
    stands_out = section.is_set_apart or words > 1
    return (stands_out and (section.shares_a_name or section.is_wider)) or section.comparison.repeats_totals


def _may_have_other_names(section: Section) -> bool:
    """With nothing to set it apart, or with one word only, the row counts as data and its words are reported."""
    if not section.may_open_with_names or not section.is_set_apart:
        return False
    fewest_words = 1 if section.title else 2
    return len(section.words_for_values) >= fewest_words


def _names_or_data(section: Section) -> UnreadableValue:
    header = section.stretch.header
    words = list(dict.fromkeys(section.words_for_values.values()))
    column = header.titles[min(section.words_for_values)] or None
    detail = (
        f"Line {section.line:,} has {listing(words)} where the rows above have numbers or dates. If it is a row of "
        "data, correct it or set missing_values. If another table starts there, delete one of the two, or set "
        "header_row to the line of names of the one that you want."
    )
    as_gaps: dict[str, object] = {"missing_values": [*header.missing_values, *words]}
    return UnreadableValue(detail, column, section.line, [as_gaps, *_choice_of_tables(section)])


def _is_placed_like_summary(section: Section) -> bool:
    """Whether it is short, set apart, and at the end of the table or of one of its parts."""
    is_short = section.rows_to_end < min(section.rows_above, _LONGEST_SUMMARY)
    closes_table = section.stretch.ends_table and is_short
    closes_part = speaks_of_totals(section.title) and section.is_followed_by_header
    if not (closes_table or closes_part) or 2 * len(section.rows) > len(section.earlier_rows):
        return False
    if section.names_row is None and (len(section.rows) < 2 or not section.is_set_apart):
        return False  # a single row is for `totals` to judge
    return section.has_values and not section.is_footnote


def _is_summary(section: Section) -> bool:
    """Whether its numbers show that it sums up the rows above."""
    comparison = section.comparison
    if section.is_one_of_many and section.rows_to_end > len(section.rows):
        return False
    if comparison.repeats_totals:
        return True
    if not section.has_one_row_per_label:
        return False
    if len(section.rows) <= _FEW_ROWS:
        totals, _ = likely_totals(comparison.chunk, ends_table=True)
        if (totals >= comparison.split).sum() == len(section.rows):
            return True
    return speaks_of_totals(section.title) and comparison.is_out_of_range and not section.is_one_of_many


def _may_be_summary(section: Section) -> bool:
    """A summary has one row for each label. A group of rows under one label is data, however unlike the others."""
    if not section.has_one_row_per_label:
        return False
    if _has_labels_of_totals(section):
        return True
    if section.is_one_of_many:
        return False
    if section.comparison.is_out_of_range:
        return True
    if len(section.rows) > _FEW_ROWS:
        return False
    is_unlike = len(section.rows) > 1 and section.has_other_shape
    return speaks_of_totals(section.title) or (section.has_heading and is_unlike)


def _has_labels_of_totals(section: Section) -> bool:
    return 2 * sum(map(is_total_label, section.labels)) > len(section.labels)


def _with_doubt(stretch: Stretch, section: Section) -> Stretch:
    """Ask the user. Once that is answered, or if only their size speaks against them, the rows stay with a notice."""
    header = stretch.header
    is_announced = section.names_row is not None or speaks_of_totals(section.title) or _has_labels_of_totals(section)
    # In a table of several chunks, true sums cannot be proven.
    is_suspect = is_announced or section.has_other_shape or not stretch.is_whole_table
    if is_suspect and not header.is_given:
        line = stretch.line(section.start)
        way_out = f"set header_row to {header.line}" if header.line else "delete the blank row or title above them"
        raise UnreadableFile(
            f"The rows from line {line:,} on may be a summary of those above. Delete them if so. "
            f"If they are data, {way_out}.",
            line=line,
            fixes=[{"header_row": header.line}] if header.line else [],
        )
    doubtful = Findings(doubtful=Lines.of(stretch.chunk.lines[section.rows]))
    return replace(stretch, chunk=replace(stretch.chunk, findings=stretch.chunk.findings + doubtful))

"""The pipeline from a file to a table: chunks, drafts, a survey, types, typed rows."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from fitline.data.rows import Rows
from fitline.data.table import Column, Profile, Table
from fitline.errors import UnreadableFile
from fitline.executors.blocks import Blocks, Executor, Threads
from fitline.notices import Notice, counted
from fitline.options import ReadOptions
from fitline.progress import Progress, ignore_progress
from fitline.read.columns.column_types import infer_types
from fitline.read.columns.conversion import Conversion
from fitline.read.columns.converting import Converter, GapsAndStrays, TypedBlock
from fitline.read.columns.drafts import Draft, Key, LineMap
from fitline.read.columns.profiling import profile_columns, refine_types
from fitline.read.columns.specs import ColumnSpec, column_specs, places_as_written
from fitline.read.columns.survey import Surveys
from fitline.read.formats.opening import open_grid
from fitline.read.grid import DEFAULT_LIMITS, NO_ROWS, File, Findings, Grid, Limits, Part, Task
from fitline.read.layout.body import Purpose
from fitline.read.layout.sums import last_row_sums_the_rest

DEFAULT_OPTIONS = ReadOptions()
THREADS = Threads()


def read_table(
    file: File,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    limits: Limits = DEFAULT_LIMITS,
    executor: Executor = THREADS,
    known: Sequence[Column] = (),
    progress: Progress = ignore_progress,
) -> Table:
    """Read a file of any supported format. Columns that match one of `known`, a model's, are read as that one was."""
    grid = open_grid(file, options, limits, Purpose(known))
    table = read_grid(grid, options, executor, known, progress)
    table.source = table.source.model_copy(update={"filename": file.filename, "sha256": file.sha256})
    return table


def read_grid(
    grid: Grid, options: ReadOptions, executor: Executor, known: Sequence[Column], progress: Progress
) -> Table:
    """Type the cells of any source of chunks."""
    specs = column_specs(grid.header, options, known)
    drafts, conversions = _draft_and_infer(grid, specs, options, executor, progress)
    keys, sizes, line_maps, findings = zip(*drafts.gather(_outline), strict=True)
    *starts, rows = accumulate(sizes, initial=0)
    line_of = partial(_line_of, starts, line_maps)
    if not rows:
        raise UnreadableFile(NO_ROWS)
    conversions = refine_types(conversions, drafts)

    converter = Converter(conversions)
    typed = drafts.map(converter, release=True)
    gaps_and_strays = typed.reduce(GapsAndStrays.of)
    start_by_key = dict(zip(keys, starts, strict=True))
    blocks = typed.map(partial(_placed, start_by_key), release=True)
    if not all(sizes):
        blocks = blocks.only([index for index, size in enumerate(sizes) if size])

    profiled = profile_columns(conversions, blocks, converter.positions, gaps_and_strays, options=options)
    notices = _layout_notices(grid, sum(findings, Findings(grid.header.skipped)))
    if last_row_sums_the_rest(profiled.blocks):
        notices = _with_unlabelled_total(notices, line_of(rows - 1))
    profiles = [_with_cause_of_emptiness(profile, rows, grid.notices) for profile in profiled.profiles]
    return Table(profiles, profiled.blocks, rows, grid.source(), line_of, notices)


def _draft_and_infer(
    grid: Grid, specs: list[ColumnSpec], options: ReadOptions, executor: Executor, progress: Progress
) -> tuple[Blocks[Draft], list[Conversion]]:
    """Parse the chunks and infer the types. If a late chunk upsets a type, `infer_types` asks for a second parse."""
    latest: list[Blocks[Draft]] = []
    furthest = 0.0

    def report(share: float) -> None:
        nonlocal furthest
        furthest = max(furthest, share)  # so that a second parse does not set the progress back
        progress("reading", furthest)

    def survey(specs: list[ColumnSpec]) -> Surveys:
        latest.clear()  # before loading, so that two parses are never held at once
        parts = [partial(_drafts, number, part, specs) for number, part in enumerate(grid.parts)]
        drafts = executor.read(parts, report)
        if not len(drafts):
            raise UnreadableFile(NO_ROWS)
        latest.append(drafts)
        return drafts.reduce(partial(Surveys.of, specs))

    conversions = infer_types(specs, survey, options.decimal, grid.source())
    return latest[0], conversions


def _drafts(number: int, part: Part, specs: Sequence[ColumnSpec]) -> Iterator[tuple[Callable[[], Draft], float]]:
    for index, (task, share) in enumerate(part(places_as_written(specs))):
        yield partial(_draft, task, (number, index), specs), share


def _draft(task: Task, key: Key, specs: Sequence[ColumnSpec]) -> Draft:
    return Draft.of(task(), key, specs)


def _placed(starts: Mapping[Key, int], typed: TypedBlock) -> Rows:
    """The rows, with their place in the whole table."""
    return replace(typed.rows, start=starts[typed.key])


def _outline(draft: Draft) -> tuple[Key, int, LineMap, Findings]:
    """What is needed of a draft here, while its cells may lie on another machine."""
    return draft.key, len(draft.rows), draft.lines, draft.findings


def _line_of(starts: Sequence[int], maps: Sequence[LineMap], row: int) -> int:
    """The line in the file of a row of the table. `starts` are the blocks' first rows."""
    block = bisect_right(starts, row) - 1
    return maps[block][row - starts[block]]


def _layout_notices(grid: Grid, findings: Findings) -> list[Notice]:
    skipped = findings.skipped
    short = findings.short
    doubtful = findings.doubtful
    notices = list(grid.notices)
    if not any(grid.header.titles):
        message = "The first row is data, so the columns are named column_1 and so on. Set header_row if it is not."
        notices.append(Notice(code="no_header", message=message))
    if skipped.count:
        message = f"Skipped {counted(skipped.count, 'row')} of titles, units, totals, notes or nothing: {skipped}."
        notices.append(Notice(code="rows_skipped", message=message, count=skipped.count, line=skipped.first[0]))
    if findings.other_tables.count:
        line = findings.other_tables.first[0]
        message = f"Another table starts on line {line:,}, and was left out. Set header_row to read that one instead."
        notices.append(Notice(code="other_table", message=message, line=line, fixes=[{"header_row": int(line)}]))
    if short.count:
        message = f"Cells are absent at the end of {counted(short.count, 'row')}, and count as empty: {short}."
        notices.append(Notice(code="short_rows", message=message, count=short.count, line=short.first[0]))
    if doubtful.count:
        message = f"Kept as data, though it looks like totals: {doubtful}. Remove any row that sums up the others."
        notices.append(Notice(code="possible_total", message=message, count=doubtful.count, line=doubtful.first[0]))
    return notices


def _with_unlabelled_total(notices: list[Notice], line: int) -> list[Notice]:
    if any(notice.code == "possible_total" for notice in notices):
        return notices
    message = f"Kept as data, though it equals the sum of the rows above: line {line:,}. Remove it if it is a total."
    return [*notices, Notice(code="possible_total", message=message, count=1, line=line)]


def _with_cause_of_emptiness(profile: Profile, rows: int, notices: list[Notice]) -> Profile:
    """If a column of formulas with no saved value is needed, the refusal should say more than that it is empty."""
    name = profile.column.name
    for notice in notices:
        if notice.code == "unsaved_formulas" and name in (notice.columns or ()) and profile.missing == rows:
            return replace(profile, ambiguity=UnreadableFile(notice.message, name, notice.line))
    return profile

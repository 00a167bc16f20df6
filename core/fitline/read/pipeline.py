"""The pipeline from a file to a table: chunks, drafts, a survey, plans, typed rows."""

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
from fitline.read.columns.column_types import Conversion, infer_types
from fitline.read.columns.converting import Converter, GapsAndStrays, TypedBlock
from fitline.read.columns.drafts import Draft, Key, LineMap
from fitline.read.columns.profiling import profile_columns, refine_types
from fitline.read.columns.specs import ColumnSpec, column_specs
from fitline.read.columns.survey import Surveys
from fitline.read.formats.opening import open_grid
from fitline.read.grid import DEFAULT_LIMITS, NO_ROWS, File, Findings, Grid, Limits, Part, Task
from fitline.read.layout.body import Purpose
from fitline.read.layout.sums import last_row_sums_the_rest

Progress = Callable[[str, float], None]

DEFAULT_OPTIONS, THREADS = ReadOptions(), Threads()


def read_table(
    file: File,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    limits: Limits = DEFAULT_LIMITS,
    executor: Executor = THREADS,
    known: Sequence[Column] = (),
    progress: Progress = lambda stage, share: None,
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
    drafts, plans = _draft_and_settle(grid, column_specs(grid.header, options, known), options, executor, progress)
    keys, sizes, maps, findings = zip(*drafts.gather(_whereabouts), strict=True)
    starts = [0, *accumulate(sizes)]
    if not starts[-1]:
        raise UnreadableFile(NO_ROWS)
    plans = refine_types(plans, drafts)

    converter = Converter(plans)
    typed = drafts.map(converter, release=True)
    flaws = typed.reduce(GapsAndStrays.of)
    blocks = typed.map(partial(_placed, dict(zip(keys, starts, strict=False))), release=True)
    if not all(sizes):
        blocks = blocks.only([index for index, size in enumerate(sizes) if size])

    judged = profile_columns(plans, blocks, converter.positions, flaws, options=options)
    notices = _layout_notices(grid, sum(findings, Findings(grid.header.skipped)))
    if last_row_sums_the_rest(judged.blocks):
        notices = _with_unlabelled_total(notices, _line_of(starts, maps, starts[-1] - 1))
    profiles = [_with_cause_of_emptiness(profile, starts[-1], grid.notices) for profile in judged.profiles]
    return Table(profiles, judged.blocks, starts[-1], grid.source(), partial(_line_of, starts, maps), notices)


def _draft_and_settle(
    grid: Grid, hints: list[ColumnSpec], options: ReadOptions, executor: Executor, progress: Progress
) -> tuple[Blocks[Draft], list[Conversion]]:
    latest: list[Blocks[Draft]] = []
    furthest = 0.0

    def report(share: float) -> None:
        nonlocal furthest
        progress("reading", furthest := max(furthest, share))

    def survey(hints: list[ColumnSpec]) -> Surveys:
        latest.clear()  # before loading, so that two parses are never held at once
        latest.append(executor.read([partial(_drafts, *part, hints) for part in enumerate(grid.parts)], report))
        if not len(latest[0]):
            raise UnreadableFile(NO_ROWS)
        return latest[0].reduce(partial(Surveys.of, hints))

    plans = infer_types(hints, survey, options.decimal, grid.source())
    return latest[0], plans


def _drafts(number: int, part: Part, hints: Sequence[ColumnSpec]) -> Iterator[tuple[Callable[[], Draft], float]]:
    for index, (task, share) in enumerate(part(any(hint.as_text for hint in hints))):
        yield partial(_draft, task, (number, index), hints), share


def _draft(task: Task, key: Key, hints: Sequence[ColumnSpec]) -> Draft:
    return Draft.of(task(), key, hints)


def _placed(starts: Mapping[Key, int], typed: TypedBlock) -> Rows:
    return replace(typed.rows, start=starts[typed.key])


def _whereabouts(draft: Draft) -> tuple[Key, int, LineMap, Findings]:
    return draft.key, len(draft.rows), draft.lines, draft.findings


def _line_of(starts: Sequence[int], maps: Sequence[LineMap], row: int) -> int:
    block = bisect_right(starts, row, hi=len(maps)) - 1
    return maps[block][row - starts[block]]


def _layout_notices(grid: Grid, findings: Findings) -> list[Notice]:
    skipped, short, doubtful = findings.skipped, findings.short, findings.doubtful
    notices = list(grid.notices)
    if not any(grid.header.titles):
        message = "The first row is data, so the columns are named column_1 and so on. Set header_row if it is not."
        notices.append(Notice(code="no_header", message=message))
    if skipped.count:
        message = f"Skipped {counted(skipped.count, 'row')} of titles, units, totals, notes or nothing: {skipped}."
        notices.append(Notice(code="rows_skipped", message=message, count=skipped.count, line=skipped.first[0]))
    for line in findings.other_tables.first[:1]:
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

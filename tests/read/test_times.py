"""Zones, centuries and durations."""

import io
import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitline.data.cells import read_date, read_number, write_date
from fitline.data.table import Column
from fitline.options import TrainOptions
from fitline.read.columns.centuries import full_years
from fitline.workflows.train import train
from tests.read.helpers import codes, column_of, read, values
from tests.support import terms

NOONS = pd.date_range("2024-03-29 12:00", periods=4, tz="Europe/Berlin")  # summer time starts on the third day
AS_WRITTEN = [noon.strftime("%Y-%m-%dT12:00:00") for noon in NOONS]


def parquet(cells, **options):
    pq.write_table(pa.table({"x": cells}), saved := io.BytesIO(), **options)
    return saved.getvalue()


def test_summer_time_does_not_move_noon():
    profile, found, _ = column_of(NOONS)
    assert found == values(read(parquet(NOONS)))["x"] == AS_WRITTEN
    assert [write_date(read_date(noon.isoformat(), profile.column)) for noon in NOONS] == AS_WRITTEN


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_a_daily_peak_stays_in_its_hour(save):
    hours = pd.date_range("2024-03-17", periods=28 * 24, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"t": hours, "y": 10.5 + 50 * (hours.hour == 8)})
    model = train(read(getattr(frame, save)(index=False)), TrainOptions()).model
    assert terms(model)[["t (hour)=07", "t (hour)=08", "t (hour)=09"]].tolist() == pytest.approx([0, 50, 0], abs=1e-6)


def test_a_parquet_zone_applies_to_later_rows_that_say_their_offset():
    column, in_tokyo = read(parquet(NOONS)).profiles[0].column, NOONS.tz_convert("Asia/Tokyo")
    assert values(read(parquet(in_tokyo), known=[column]))["x"] == column_of(in_tokyo, known=[column])[1] == AS_WRITTEN
    sent = ["2024-03-31T10:00:00Z", "2024-03-31 12:00", in_tokyo[2].to_pydatetime()]
    assert [write_date(read_date(cell, column)) for cell in sent] == [AS_WRITTEN[2]] * 3


@pytest.mark.parametrize("zone", ["America/St_Johns", "Australia/Lord_Howe", "Asia/Kathmandu", "UTC"])
def test_a_zones_clock_agrees_with_the_standard_library(zone):
    rng = random.Random(0)
    moments = [datetime(2023, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(10**8)) for _ in range(3000)]
    expected = [moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for moment in moments]
    found = values(read(parquet(pa.array(moments, pa.timestamp("us", zone)))))["x"]
    assert list(map(datetime.fromisoformat, found)) == expected


@pytest.mark.parametrize(("zone", "clock"), [("-03:30", "1969-12-31T21:30:00"), ("No/Such", "1970-01-01T01:00:00")])
def test_a_parquet_zone_may_be_an_offset_or_unknown(zone, clock):
    assert values(read(parquet(pa.array([3600, None], pa.timestamp("s", zone)))))["x"] == [clock, None]


def test_old_parquet_timestamps_do_not_wrap():
    moments = pa.array([datetime(9999, 12, 31), datetime(1500, 1, 1)], pa.timestamp("us"))
    assert values(read(parquet(moments, use_deprecated_int96_timestamps=True)))["x"] == ["9999-12-31", "1500-01-01"]


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("x", range(1945, 2000)),
        ("x", range(1930, 2006)),
        ("x", range(2020, 2036)),
        ("x", [1950, 2005, 2020]),
        ("x", range(1929, 2028)),
        ("Geburtsdatum", range(1928, 1938)),
        ("maturity_date", range(2024, 2056)),
    ],
)
def test_two_digit_years_stay_together(name, years):
    assert full_years({year % 100 for year in years}, name, this_year=2027) == list(years)


@pytest.mark.parametrize("this_year", range(2025, 2050, 4))
def test_the_day_of_training_does_not_move_the_century(this_year):
    assert full_years(range(45, 100), "x", this_year) == list(range(1945, 2000))


@pytest.mark.parametrize("block_bytes", [50, None])
def test_the_century_is_kept_for_scoring(block_bytes):
    born = [date(year, 6, 15) for year in range(1945, 2000)]
    profile, found, table = column_of([day.strftime("%m/%d/%y") for day in born], block_bytes=block_bytes)
    assert (found, codes(table)) == ([day.isoformat() for day in born], ["date_guessed"])
    assert write_date(read_date("6/15/40", profile.column)) == "1940-06-15"
    trained_in_full = column_of(born)[0].column
    assert column_of(["6/15/40", "6/15/05"], known=[trained_in_full])[1] == ["1940-06-15", "2005-06-15"]


def test_months_of_many_years_are_dates_but_days_of_no_year_are_not():
    assert column_of([f"Jan-{year % 100:02}" for year in range(1985, 2021)])[1][0] == "1985-01-01"
    assert column_of([f"Mar {day:02}" for day in range(1, 32)])[0].column.type == "category"


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        ("1:03:30|0:45:00|1:30:00", [63.5, 45, 90]),
        ("0:30|1:00|1:30", [30, 60, 90]),
        ("37:30|40:00|20:00", [2250, 2400, 1200]),
        ("1 day, 2:03:00|2:03:00|-1 day, 23:00:00", [1563, 123, -60]),
        ("0 days 01:00:00|2 days 00:00:30.000000|-1 days +23:30:00", [60, 2880.5, -30]),
        ("1h 30m|45m|2h", [90, 45, 120]),
        ("1 hr 5 mins|2 hours and 30 minutes|1.5 hours", [65, 150, 90]),
        ("2 h|45 min|30 s", [120, 45, 0.5]),
        ("1小时30分钟|45分钟|2天3小时", [90, 45, 3060]),
        ("2 Std. 5 Min.|1,5 Std.|20 Min.", [125, 90, 20]),
        ("PT1H30M|PT45S|P1DT2H", [90, 0.75, 1560]),
        ("-0:30|8:15|1.02:00:00", [-30, 495, 1560]),
        ("1:30.600|1:33.0|2:00.30", [1.51, 1.55, 2.005]),
    ],
)
@pytest.mark.parametrize("block_bytes", [20, None])
def test_durations_are_hours_however_few_differ(cells, minutes, block_bytes):
    cells, hours = cells.split("|") * 8, pytest.approx([each / 60 for each in minutes] * 8)
    profile, found, _ = column_of(cells, block_bytes=block_bytes)
    assert (found, profile.column.unit) == (hours, "hours")
    assert [read_number(cell, profile.column) for cell in cells] == found


def test_a_few_times_of_day_are_labels_only_where_something_says_so():
    cells = ["7:30", "8:00", "8:15"] * 8
    assert column_of(cells, name="start")[1][0] == "7:30"
    assert column_of(cells, name="Arbeitszeit")[1][0] == column_of(cells, name="Monday")[1][0] == 7.5
    assert column_of([f"{hour}:00" for hour in range(24)] * 2)[1][0] == "0:00"


def test_one_unit_throughout_needs_no_converting():
    profile, found, _ = column_of(["45 min", "30 min"] * 8)
    assert (found[0], profile.column.unit) == (45, "min")


@pytest.mark.parametrize("cells", ["30d|6m", "3 m|12 m|7 days", "1:10|1:20|1:50", "50:50|70:30|60:40"])
def test_months_and_ratios_are_no_hours(cells):
    cells = cells.split("|") * 8
    assert column_of(cells)[1] == cells


@pytest.mark.parametrize("block_bytes", [20, None])
def test_durations_keep_the_unit_that_most_are_written_in(block_bytes):
    profile, found, _ = column_of([*(f"{n} min" for n in range(5, 50)), "2 h"], block_bytes=block_bytes)
    assert (found, profile.column.unit) == ([*range(5, 50), 120], "minutes")
    later = ["45", "45 min", "0.75 h", "0:45"]
    assert column_of(later, known=[profile.column])[1] == pytest.approx([45] * 4)
    sent = [*later, 45, timedelta(minutes=45)]
    assert [read_number(cell, profile.column) for cell in sent] == pytest.approx([45] * 6)


def test_a_bare_number_among_spelt_durations_is_not_guessed():
    assert column_of([*(f"1h {minutes}m" for minutes in range(30)), "90"])[0].ambiguity.line == 32


def test_a_column_without_a_window_reads_years_from_1950():
    column = Column(name="d", type="date", date_format="%d/%m/%y")
    assert [write_date(read_date(cell, column))[:4] for cell in ("1/1/49", "1/1/50")] == ["2049", "1950"]

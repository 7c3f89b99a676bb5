import bz2
import gzip
from datetime import UTC, datetime
from types import SimpleNamespace

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from featsmith.errors import FeatsmithError, FeatsmithWarning
from featsmith.table import read as reader
from featsmith.table.infer import infer_fields
from featsmith.table.opening import BLOCK
from featsmith.table.read import as_written, read, read_table, scan, scan_table

CLEAN = """\
id,city,amount,day,zip
1,Müller,1234.5,2024-01-25,01234
2,Köln,12.25,2024-02-03,10115
3,NA,-7.5,2024-03-14,
"""
EXPECTED = pl.DataFrame(
    {
        "id": [1, 2, 3],
        "city": ["Müller", "Köln", "NA"],
        "amount": [1234.5, 12.25, -7.5],
        "day": [datetime(2024, 1, 25), datetime(2024, 2, 3), datetime(2024, 3, 14)],
        "zip": ["01234", "10115", None],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace("1234,5", "1.234,5")
for day in ("2024-01-25", "2024-02-03", "2024-03-14"):
    GERMAN = GERMAN.replace(day, ".".join(reversed(day.split("-"))))

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "another locale": GERMAN,
    "spaced thousands": GERMAN.replace("1.234", "1\u00a0234"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "sep line": "sep=;\n" + GERMAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "gzip": gzip.compress(GERMAN.encode("cp1252"), mtime=0),
    "title": 'Sales of 5" nails, 2024\n\n' + CLEAN,
    "padded title": "Sales;;;;\nExported;2024-05-01;;;\n;;;;\n" + GERMAN,
    "comment": "# made by a script, version 2, on Monday\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2", "\n\n  \n2") + ",,,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("zip,", "zip"),
    "trailing separator on the header": CLEAN.replace("zip", "zip,"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": CLEAN.replace(",Köln,", ', "Köln" ,'),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data [1].CSV"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 1, row)
        return tmp_path / "book.xlsx"

    return save


def scanned(path, **options):
    return scan(path, **options).collect(engine="streaming")


def fitted_on(path, **options):
    return SimpleNamespace(inputs=read_table(path, **options)[1])


@pytest.mark.parametrize("form", SAVED)
def test_every_form_reads_as_the_clean_file(saved, form):
    assert_frame_equal(read(saved(SAVED[form])), EXPECTED)
    assert_frame_equal(scanned(saved(SAVED[form])), EXPECTED, check_dtypes=False)


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("write_parquet", "a[1].parquet"),
        ("write_ipc", "a[1].feather"),
        ("write_ipc_stream", "a.arrow"),
        ("write_ndjson", "a[1].jsonl"),
        ("write_json", "a.json"),
        ("write_excel", "a.xlsx"),
    ],
)
def test_other_formats(tmp_path, method, name):
    getattr(EXPECTED, method)(tmp_path / name)
    assert_frame_equal(read(tmp_path / name), EXPECTED)
    assert_frame_equal(scanned(tmp_path / name), EXPECTED)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-40])
    with pytest.raises(FeatsmithError, match="damaged"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("a;b\n1.234;2,5\n", {"a": [1234], "b": [2.5]}),
        ('a,b\n1.234,"2,5"\n', {"a": [1234], "b": [2.5]}),
        ("a;b\n1.234;2.5\n", {"a": [1.234], "b": [2.5]}),
        ("a,b\n1.234,x\n", {"a": [1.234], "b": ["x"]}),
        ("x\n1\n2\n", {"x": [1, 2]}),
        (",a\n0,x\n1,y\n", {"column_1": [0, 1], "a": ["x", "y"]}),
        ("a,,c\nx,y,z\nu,v,w\n", {"a": ["x", "u"], "column_2": ["y", "v"], "c": ["z", "w"]}),
        ("0,1\n5,7\n", {"0": [5], "1": [7]}),
        ("name,2023,2024\nx,5,7\n", {"name": ["x"], "2023": [5], "2024": [7]}),
        ("Report\nname,n\nx,5\ny,7\n", {"name": ["x", "y"], "n": [5, 7]}),
        ("Exported,2024-05-01\nBy,Accounts\n\nname,n\nx,5\ny,7\nz,8\nw,9\n", {"name": list("xyzw"), "n": [5, 7, 8, 9]}),
        (
            "a,b,c,d\nx,,,\ny,,,\nz,2,3,4\n",
            {"a": list("xyz"), "b": [None, None, 2], "c": [None, None, 3], "d": [None, None, 4]},
        ),
        ('a,b\n"x,\ny",\n"say ""hi""",2\n', {"a": ["x,\ny", 'say "hi"'], "b": [None, 2]}),
        ('a,b\n5" nail,3\n6" nail,2\n', {"a": ['5" nail', '6" nail'], "b": [3, 2]}),
        ('"two\nlines",b\nx,2\n', {"two\nlines": ["x"], "b": [2]}),
        ("a,b\n1,2\n , \n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("Report for,March,\n,,\na,b,c\nx,y,z\nu,v,w\n", {"a": ["x", "u"], "b": ["y", "v"], "c": ["z", "w"]}),
        ("By,Accounts\nOn,2024-05-01\n\nname,n\nx,5\ny,7\nz,8\nw,9\n", {"name": list("xyzw"), "n": [5, 7, 8, 9]}),
        ("By:,Accounts\nRows:,2\nname,city\nx,Ulm\ny,Bonn\n", {"name": ["x", "y"], "city": ["Ulm", "Bonn"]}),
        ("Sales,March,final\n\na,b,c\nx,1,2\ny,3,4\nz,5,6\n", {"a": list("xyz"), "b": [1, 3, 5], "c": [2, 4, 6]}),
        ("Name:,Age\nx,5\ny,7\n", {"Name:": ["x", "y"], "Age": [5, 7]}),
        ("grade,n\nGood,5\nPoor,2\nAverage,4\n", {"grade": ["Good", "Poor", "Average"], "n": [5, 2, 4]}),
        ("name,a,b\nAnn,5,3\nBob,7,4\nMax,7,3\n", {"name": ["Ann", "Bob", "Max"], "a": [5, 7, 7], "b": [3, 4, 3]}),
        ("name,age\nAnn,5\nBob,7\nMax,7\n", {"name": ["Ann", "Bob", "Max"], "age": [5, 7, 7]}),
        ("fill,n\nzero,5\nknn,7\nmean,9\nmedian,2\n", {"fill": ["zero", "knn", "mean", "median"], "n": [5, 7, 9, 2]}),
        ("n,tags,m\n1,a;b,2\n3,c;d,4\n", {"n": [1, 3], "tags": ["a;b", "c;d"], "m": [2, 4]}),
        ('n,"a;b",m\n1,"a;b",2\n3,"c;d",4\n', {"n": [1, 3], "a;b": ["a;b", "c;d"], "m": [2, 4]}),
        ("a;b\nx, y, z;u, v\np, q, r;s, t\n", {"a": ["x, y, z", "p, q, r"], "b": ["u, v", "s, t"]}),
        ("first name, city\nx, Ulm\ny, Bonn\n", {"first name": ["x", "y"], "city": ["Ulm", "Bonn"]}),
        ("name,city\n\nx,Ulm\n\ny,Bonn\n", {"name": ["x", "y"], "city": ["Ulm", "Bonn"]}),
        ("name,city\n\nx,Ulm\ny,Ulm\n", {"name": ["x", "y"], "city": ["Ulm", "Ulm"]}),
        ('"name, first",city\nx,Ulm\ny,Bonn\n', {"name, first": ["x", "y"], "city": ["Ulm", "Bonn"]}),
        ("a,*\n2,x\n", {"a": [2], "*": ["x"]}),
        ("brand,n\nShell,5\nEsso,3\nTotal,7\n", {"brand": ["Shell", "Esso", "Total"], "n": [5, 3, 7]}),
        (
            "brand,litres\nShell,5\nTotal,7\nEsso,3\nTotal,15\n",
            {"brand": ["Shell", "Total", "Esso", "Total"], "litres": [5, 7, 3, 15]},
        ),
    ],
)
def test_small_tables(saved, content, columns):
    assert read(saved(content)).to_dict(as_series=False) == columns
    assert scanned(saved(content)).to_dict(as_series=False) == columns


@pytest.mark.parametrize("load", [read, scanned])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "line 1 but no rows"),
        ("a,b,a\n1,2,3\n", "'a' is repeated on line 1"),
        (CLEAN + "4,x\n5,y,1,2024-01-01,00001\n", "line 5 .* has 2 field"),
        (CLEAN + "4,Paris, TX,1,2024-01-01,00001\n", "line 5 .* has 6 field"),
        (CLEAN + '4,"Paris, TX",1,2024-01-01\n', "line 5 .* has 4 field"),
        (CLEAN.replace("Köln", '"Köln'), "quote .* on line 3 is never closed"),
        (CLEAN + "Total,,1239.25,,\n", "line 5 looks like a totals row"),
        ("a,b,c\nx,1,2\ny,2,2\nz,3,5\nw,1,1\n,7,10\n", "line 6 looks like a totals row"),
        (CLEAN.replace("zip\n", "zip\n,,EUR,,\n"), "line 2 .* units"),
        ("name;n\nx;1.000,5\ny;2,25\nSumme;1.002,75\n", "line 4 looks like a totals row"),
        (CLEAN + "Mean,,413.08,,\n", r"line 5 ends the table with a summary \('Mean'\)"),
        ("name,a,b\nx,1,10\ny,2,30\nz,2,20\nAverage,1.67,20\n", "line 5 .* summary"),
        ("name;n\nx;1.000,5\ny;2,25\nMittelwert;501,38\n", "line 4 .* summary"),
        ("name,n\nx,1\ny,2\nz,9\nMedian:,2\n", "line 5 .* summary"),
        ("name,n,m\nx,1,7.5\ny,2,3\nz,9,4\nMax,9,7.5\n", "line 5 .* summary .'Max'"),
        ("name,n,m\nx,4,7.5\ny,2,3\nz,9,4\nMinimum,2,3\nMaximum,9,7.5\n", "line 6 .* summary .'Minimum', 'Maximum'"),
        ("name,n\nx,1\ny,2\nz,9\nSum,12\nMin,1\nMax,9\n", "line 7 .* summary .'Sum', 'Min', 'Max'"),
        ("name,n\nx,1\ny,2\nSomme,3\n", "line 4 looks like a totals row"),
        ("last, first;town, land\nRoe, Ann;Ulm, DE\nPoe, Bob;Graz, AT\n", "Pass separator=';' or separator=','"),
        ("Customer list, March\nname,city\nx,Ulm\ny,Bonn\n", "line 1 .* if that is a title, on line 2"),
        ("Customers,March\n\nname,city\nx,Ulm\ny,Bonn\n", "line 1 .* if that is a title, on line 3"),
        ("Customer list;March\n;\nname;city\nx;Ulm\ny;Bonn\n", "if that is a title"),
        ("^a$,b\n2,x\n", "for a pattern"),
        (CLEAN.replace("zip\n", "zip\n-,,-,,\n"), "line 2 .* units"),
        ("mass,length\nkg,m\n1,2\n3,4\n", "line 2 .* units"),
        (CLEAN.partition("\n")[2], "line 1 holds values"),
        ("Title\n\n" + CLEAN.replace("12.25", "late"), "'amount' holds numbers, but line 5 .* has 'late'"),
        (CLEAN.replace("02-03", "02-30"), "'day' holds dates, but line 3 .* has '2024-02-30'"),
        ("a;b\nx;5\ny;1.234\n", r"'1.234' \(line 3 .* 1.234 or 1234. Pass decimal="),
        ('a,b\nx,"1,234"\n', "decimal="),
        ("a,b\nx,01/02/2024\n", "day_first="),
        (CLEAN.encode("utf-16-le"), "encoding="),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_faults_are_named(saved, load, content, message):
    with pytest.raises(FeatsmithError, match=message):
        load(saved(content))


def test_a_missing_file_suggests_its_neighbour(saved):
    with pytest.raises(FeatsmithError, match=r"Did you mean 'sales.csv'"):
        read(saved(CLEAN, "sales.csv").with_name("sale.csv"))


@pytest.mark.parametrize(
    ("last", "expected"),
    [("007", "007"), ("2.5", 2.5), ("?", None), ("1" * 19, "1" * 19), ("é", None), ('"1,234.5"', 1234.5)],
)
def test_a_late_line_is_read_like_an_early_one(saved, last, expected, recwarn):
    rows = "".join(f"{n},{'x' * 100}\n" for n in range(3000))
    path = saved(f"n,pad\n{rows}{last},x\n".encode("cp1252"))
    assert read(path, invalid="missing")["n"][-1] == expected


@pytest.mark.parametrize(
    ("last", "expected"), [("2024-01-02 10:30", datetime(2024, 1, 2, 10, 30)), ("24-01-02", None), ("n/a", None)]
)
def test_a_late_date_of_another_pattern(saved, last, expected, recwarn):
    path = saved("day,n\n" + "2024-01-25,1\n" * 3000 + f"{last},2\n")
    assert read(path, invalid="missing")["day"][-1] == expected


def test_leading_zeros_are_found_across_blocks_of_the_file(saved):
    for shift in range(-4, 3):
        filler = "x" * (BLOCK - len("\n" + "1,x\n" * 400 + "1,\n") + shift)
        path = saved("n,pad\n" + "1,x\n" * 400 + f"1,{filler}\n07,\n")
        assert read(path)["n"][-1] == "07"


def test_json_composes_accents(saved):
    assert read(saved('{"city": "Ko\\u0308ln"}\n', "rows.jsonl")).item() == "Köln"


def test_a_streamed_file_warns_without_a_count(saved):
    with pytest.warns(FeatsmithWarning, match="'amount' has values that are not numbers"):
        assert scanned(saved(CLEAN.replace("12.25", "late")), invalid="missing")["amount"][1] is None


def test_json_names_its_bad_line(saved):
    with pytest.raises(FeatsmithError, match=r"line 2 .* null for NaN"):
        read(saved('{"a": 1}\n{"a": NaN}\n', "rows.jsonl"))


def test_options(saved):
    path = saved("a b c d\n1.234 01/02/2024 -999 Буни\n5 03/04/2024 7 ?\n".encode("cp1251"))
    frame = read(path, separator=" ", decimal=",", day_first=False, missing=[-999, "?"], encoding="cp1251")
    assert frame.rows() == [(1234, datetime(2024, 1, 2), None, "Буни"), (5, datetime(2024, 3, 4), 7, None)]
    assert read(saved("a,b\n-,-\nx,y\n"), missing={"a": ["-"]}).row(0) == (None, "-")
    with pytest.raises(FeatsmithError, match="Did you mean 'city'"):
        read(saved(CLEAN), kinds={"City": "text"})


def test_declared_kinds_survive_in_the_frame(saved):
    kinds = {"port": "category", "note": "text", "size": ["S", "L"], "on": "flag", "at": "time", "n": "number"}
    frame = read(saved("port,note,size,on,at,n\n80,a,L,yes,1700000000,0\n22,b,S,no,1700000001,1\n"), kinds=kinds)
    expected = ["category", "text", "ordered", "flag", "time", "number"]
    assert [field.kind for field in infer_fields(frame)] == expected
    assert [field.kind for field in infer_fields(frame.drop("n"))] == expected[:-1]
    assert frame.row(0) == ("80", "a", "L", True, datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC), 0)


def test_formats_survive_in_the_frame(saved):
    fields = {field.name: field for field in infer_fields(read(saved(GERMAN), missing={"city": ["NA"]}))}
    assert (fields["day"].date_format, fields["amount"].decimal, fields["city"].missing) == ("%d.%m.%Y", ",", ("NA",))


@pytest.mark.parametrize("load", [read, scanned])
def test_like_replays_what_one_row_cannot_show(saved, load):
    like = fitted_on(saved(GERMAN))
    frame = load(saved(" ID;CITY;amount;day;zip;other\n4;NA;1.234;03.02.2025;1234;01/02/2024\n5;?;1;;NA;\n"), like=like)
    assert frame.rows() == [
        (4, "NA", 1234, datetime(2025, 2, 3), "01234", "01/02/2024"),
        (5, None, 1, None, None, None),
    ]
    assert frame.columns[:2] == ["id", "city"]


@pytest.mark.parametrize("day", ["02/25/2025", "2025-02-25", "45713", "20250225"])
def test_like_takes_another_locale(saved, day):
    frame = read(saved(f"id,city,amount,day,zip\n4,x,1.234,{day},1\n"), like=fitted_on(saved(GERMAN, "fit.csv")))
    assert frame.row(0)[2:4] == (1.234, datetime(2025, 2, 25))


def test_like_does_not_carry_a_usual_point_into_a_file_with_semicolons(saved):
    like = fitted_on(saved("a,b\n2.5,x\n?,y\n"))
    with pytest.raises(FeatsmithError, match="decimal="):
        read(saved("a;b\n1.234;x\n"), like=like)


def test_like_refuses_what_neither_file_settles(saved):
    like = fitted_on(saved(CLEAN))
    with pytest.raises(FeatsmithError, match="day_first"):
        read(saved("id,city,amount,day,zip\n4,x,1,03/02/2025,1\n"), like=like)
    with pytest.raises(FeatsmithError, match=r"needs the column.*'city'"):
        read(saved(CLEAN.replace("city", "town")), like=like)
    with pytest.raises(FeatsmithError, match="fitted recipe"):
        read(saved(CLEAN), like="recipe.json")


@pytest.mark.parametrize("load", [read_table, scan_table])
def test_dropped_and_kept_columns_stay_as_written(saved, load):
    frame, fields = load(saved("ID,day,ts\n1.50,01/02/2024,1700000000\n"), drop=["day"], keep=["id"], time="ts")
    row = frame.lazy().collect().row(0, named=True)
    assert (row["ID"], row[as_written("id")], row["day"]) == (1.5, "1.50", "01/02/2024")
    assert [(field.name, field.kind) for field in fields] == [("ID", "number"), ("ts", "time")]


def test_scan_looks_past_the_first_rows_and_names_a_late_fault(saved, monkeypatch):
    monkeypatch.setattr(reader, "_ROWS_FOR_KINDS", 20)
    lines = [f"{1 + n // 20:02}/01/2024,{n}\n" for n in range(500)]
    assert scanned(saved("day,n\n" + "".join(lines)))["day"][30] == datetime(2024, 1, 2)
    lines[401] = "21/01/2024,late\n"
    with pytest.raises(FeatsmithError, match="line 403"):
        scanned(saved("day,n\n" + "".join(lines)))


def test_numbers_with_units_are_pointed_out(saved):
    with pytest.warns(FeatsmithWarning, match="carry a unit, as in '1.5 kg'"):
        read(saved("mass,n\n1.5 kg,1\n2 kg,2\n7 kg,3\n9 kg,4\n"))


def test_a_sheet_with_a_title_and_mixed_cells(workbook, caplog):
    rows = [["Sales"], [], ["n", "tiny", None, "code"], [1.234, 1.5e-12, None, "007"], [], [2.345, "?", None, "010"]]
    with pytest.warns(FeatsmithWarning, match="'data'.*also has 'notes'"):
        frame = read(workbook(notes=[["About"], ["Exported today"]], data=rows))
    assert frame.to_dict(as_series=False) == {"n": [1.234, 2.345], "tiny": [1.5e-12, None], "code": ["007", "010"]}
    assert not caplog.records


def test_sheets_and_their_faults(workbook):
    rows = [["name", "n"], ["x", 1.5], ["y", 2], ["z", 4]]
    path = workbook(good=rows, totals=[*rows, ["Total", 7.5]], word=[*rows, [], ["w", "late"]], blank=[])
    assert read(path, sheet=1).equals(read(path, sheet="good"))
    faults = {"totals": "row 5 .* totals", "word": "row 6 .* 'late'", "blank": "empty", "god": "Did you mean 'good'"}
    for sheet, message in faults.items():
        with pytest.raises(FeatsmithError, match=message):
            read(path, sheet=sheet)


@pytest.mark.parametrize("word", ["T", "n", "yes"])
def test_a_word_that_could_spell_a_flag_is_no_number(saved, word):
    rain = [f"{day / 10}" for day in range(1, 200)]
    with pytest.raises(FeatsmithError, match=f"'rain' holds numbers.*'{word}'"):
        read(saved("\n".join(["rain", *rain, word, "0.5"])))


@pytest.mark.parametrize("name", ["PAR1", "ARROW1", "BZh9"])
def test_a_column_named_like_a_formats_signature_is_text(saved, name):
    assert read(saved(f"{name},b\n1,2\n3,4\n")).to_dict(as_series=False) == {name: [1, 3], "b": [2, 4]}


def test_bzip2_of_any_level_is_unpacked(tmp_path):
    (tmp_path / "rows.csv.bz2").write_bytes(bz2.compress(b"a,b\n1,2\n3,4\n", 1))
    assert read(tmp_path / "rows.csv.bz2").shape == (2, 2)


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_number_cell_keeps_its_value_beside_text_with_commas(workbook, options):
    rows = [["mixed", "gappy", "typed"], [1.234, 1.234, "1.234"], ["2,5", "n/a", "2,5"], [3, -2.345, "3"]]
    assert read(workbook(Data=rows), **options).rows() == [(1.234, 1.234, 1234), (2.5, None, 2.5), (3, -2.345, 3)]


@pytest.mark.parametrize("load", [read, scanned])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("value", [1.5, "x"])
def test_a_file_of_one_column_keeps_its_quoted_gaps(saved, load, end, value):
    content = end.join(["a", str(value), '""', "", str(value), ""])
    assert load(saved(content))["a"].to_list() == [value, None, value]


@pytest.mark.parametrize("load", [read, scanned])
def test_the_last_day_of_9999_is_a_date(saved, load):
    assert load(saved("a,until\n1,2025-01-31\n2,9999-12-31\n"))["until"][1] == datetime(9999, 12, 31)


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc"])
def test_the_index_that_pandas_stores_is_no_column(tmp_path, method):
    getattr(pl.DataFrame({"a": [1, 2], "__index_level_0__": [5, 3]}), method)(tmp_path / "table")
    assert read(tmp_path / "table").columns == ["a"]


def test_like_respells_columns_that_the_recipe_dropped(saved):
    like = SimpleNamespace(inputs=[], content=SimpleNamespace(columns=("id",)))
    assert read(saved("ID,b\n1,2\n"), like=like).columns == ["id", "b"]

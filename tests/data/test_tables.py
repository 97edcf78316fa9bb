import csv
import datetime
import gzip
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax.data.cells import read_cells
from gnf_jax.data.tables import read_labelled_table
from gnf_jax.data.values import parse_column

TABLE = pd.DataFrame(
    {
        "tag": ["007", "010", "123", "045"],
        "owner": ["Zoë Müller", "O'Neil, Al", 'José "Pepe"', None],
        "weight": [1234.5, np.nan, -3.25, 0.125],
        "legs": [4, 2, 0, 1000],
        "born": pd.to_datetime(["2021-03-14", "2020-12-01", None, "1999-01-02"]).as_unit("us"),
        "tame": pd.array([True, False, True, None], "boolean"),
    }
)


def text(**options):
    return TABLE.to_csv(index=False, **options)


@pytest.fixture
def read(tmp_path):
    def read(content, reader=gj.read_table, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(path, **options)

    return read


def written(method, **options):
    buffer = io.BytesIO()
    getattr(TABLE, method)(buffer, index=False, **options)
    return buffer.getvalue()


FORMS = {
    "plain": text,
    "tabs": lambda: text(sep="\t"),
    "bars": lambda: text(sep="|"),
    "German": lambda: text(sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
    "quoted decimal commas": lambda: text(decimal=","),
    "UTF-16": lambda: text(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "byte-order mark": lambda: text().encode("utf-8-sig"),
    "old Mac": lambda: text(lineterminator="\r"),
    "separate accents": lambda: unicodedata.normalize("NFD", text()),
    "title": lambda: "Our pets\nExported, today\n\n" + text(),
    "title as wide as the header": lambda: "Cats, dogs, fish, mice, and so on, 2024\n" + text(),
    "wide title, set apart": lambda: "Pets\nCats,dogs,fish,mice,rats,owls\n\n" + text(),
    "spaces": lambda: text(sep=" "),
    "spaces, decimal commas": lambda: "Our pets\n\n" + text(sep=" ", decimal=",", na_rep="NA"),
    "aligned": lambda: TABLE.fillna({"owner": "NA"}).to_string(index=False, col_space=13),
    "padded title": lambda: "Our pets,,,,,\n,,,,,\n" + text(),
    "dashes below the header": lambda: text().replace("\n", "\n-,---,,-,-,-\n", 1),
    "separator hint": lambda: "sep=;\n" + text(sep=";"),
    "empty rows": lambda: text().replace("\n", "\n\n ,,,\n"),
    "trailing separator": lambda: text().replace("\n", ",\n"),
    "no last line end": lambda: text().rstrip("\n"),
    "padded": lambda: text(sep=";").replace(";", " ; "),
    "padded and quoted": lambda: text(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "markers": lambda: text(na_rep=" ?"),
    "capitals": lambda: text().replace("True", "TRUE"),
    "month first": lambda: text(date_format="%m/%d/%y"),
    "day first": lambda: text(date_format="%d/%m/%Y %H:%M"),
    "month names": lambda: text(date_format="%d-%b-%y"),
    "gzip": lambda: gzip.compress(text().encode()),
    "workbook": lambda: written("to_excel", startrow=2, startcol=1),
    "Parquet": lambda: written("to_parquet"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_reads_the_same(read, form):
    pd.testing.assert_frame_equal(read(FORMS[form]()), TABLE)


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.text("aé ,;|\t'\"\n", max_size=8), st.floats(-1e9, 1e9), st.integers(0, 9)),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    rows = [("name", "size", "count"), *rows]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    assert read_cells(path).to_numpy().tolist() == [[str(v).strip() for v in row] for row in rows]


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_grouped_numbers_keep_their_value(cents, marks):
    spelled = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert parse_column(pd.Series(spelled), None).tolist() == [n / 100 for n in cents]


@given(
    st.lists(st.dates(datetime.date(1969, 1, 1), datetime.date(2068, 12, 31))),
    st.sampled_from(["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%B %d, %Y", "%d %b %Y"]),
)
def test_dates_keep_their_day(days, form):
    days = [*days, datetime.date(2024, 1, 31)]
    assert parse_column(pd.Series([day.strftime(form) for day in days])).dt.date.tolist() == days


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["−1", "(2)", "3-", "$4", "5 €", "６", "50%", "1E2"], [-1, -2, -3, 4, 5, 6, 0.5, 100]),
        (["1", "none", "-", "#DIV/0!"], [1, np.nan, np.nan, np.nan]),
        (["1.5 kg", "2KG", "n/a", "-3\xa0kg"], [1.5, 2, np.nan, -3]),
        (["EUR 1,200.50", "EUR 3"], [1200.5, 3]),
        (["₹12,34,567", "₹5"], [1234567, 5]),
        (["5k", "7k", "9k", "500", "700"], ["5k", "7k", "9k", "500", "700"]),
        (["Room 1", "Room 2"], ["Room 1", "Room 2"]),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"]),
        (["None", "Mild"], ["None", "Mild"]),
        (["2", "4", "5more", "5more"], ["2", "4", "5more", "5more"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["1.2.10", "May"], ["1.2.10", "May"]),
        (["2024-01-31T01:00+02:00"], [pd.Timestamp("2024-01-30 23:00")]),
    ],
)
def test_cells_as_people_write_them(cells, expected):
    np.testing.assert_equal(parse_column(pd.Series(cells)).tolist(), expected)


def test_ambiguous_cells_are_settled_by_other_columns_or_by_an_option(read):
    assert read("a;b\n1.234;0,5\n56;1\n").a.tolist() == [1234, 56]
    assert read("a;b\n1.234;0.5\n56;1\n").a.tolist() == [1.234, 56]
    assert read("a;b\n1,234;x\n56;y\n", decimal=",").a.tolist() == [1.234, 56]
    assert read("a,b\n01/02/2024,x\n", day_first=False).a[0] == pd.Timestamp("2024-01-02")


@pytest.mark.parametrize(
    ("words", "encoding", "options"),
    [
        ("Besançon Málaga Tromsø €", "cp1252", {}),
        ("Москва Казань Новосибирск", "cp1251", {}),
        ("東京 りんご ミカン", "cp932", {}),
        ("Łódź Plzeň", "cp1250", {"encoding": "cp1250"}),
    ],
)
def test_windows_encodings(read, words, encoding, options):
    content = "place,size\n" + "".join(f"{word},1\n" for word in words.split())
    assert read(content.encode(encoding), **options).place.tolist() == words.split()


def test_a_cover_sheet_is_passed_over(read):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        pd.DataFrame({"Our pets": ["Exported today"]}).to_excel(book, sheet_name="Cover")
        TABLE.to_excel(book, sheet_name="Pets", index=False)
    with pytest.warns(UserWarning, match="the largest, 'Pets'"):
        pd.testing.assert_frame_equal(read(buffer.getvalue()), TABLE)


def test_ids_and_labels_stay_as_typed(read):
    content = "ID,size,Class\nNA,1,-1\n1.50,2,None\n007,3,\n7,4,?\n"
    with pytest.warns(UserWarning, match=r"1 labels such as '\?'"):
        table, labels = read(content, read_labelled_table, id="id")
    assert table["size"].to_dict() == {"NA": 1, "1.50": 2, "007": 3, "7": 4}
    assert labels.dropna().to_dict() == {"NA": "-1", "1.50": "None"}
    assert read(content, read_labelled_table, unlabeled="-1")[1].dropna().tolist() == ["None", "?"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a\n0,x\n1,y\n", ["column 1", "a"]),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "column 2", "c"]),
        ("0,1,2,kind\n5,3,4,x\n1,2,2,y\n", ["0", "1", "2", "kind"]),
        ("a,b,label\n1,2\n3,4,x\n", ["a", "b", "label"]),
        ("note\nfirst one\nsecond one\n", ["note"]),
        ("my note\nthe first one\nand then the second\n", ["my note"]),
        ("weight\n5 kg\n6 kg\n", ["weight"]),
        ("shape colour\nround red\nflat blue\n", ["shape", "colour"]),
        ("Our pets\n\nname legs\nAl 4\nBo 2\n", ["name", "legs"]),
        (" name legs\n   Al    4\nFelix    2\n", ["name", "legs"]),
        ("name, legs\nAl,4\nBo,2\n", ["name", "legs"]),
        ("name,legs\n\nAl,?\nBo,2\n", ["name", "legs"]),
        ("name,town\n\nAl,Rome\nBo,Oslo\n", ["name", "town"]),
    ],
)
def test_unusual_headers_lose_no_row(read, content, names):
    table = read(content)
    assert (list(table), len(table)) == (names, 2)


@pytest.mark.parametrize("title", ["", "Our pets, today\n\n"])
@pytest.mark.parametrize("owner", ["Lee, Al", "Lee,Al", "cats;dogs"])
def test_separators_within_aligned_cells_do_not_divide_them(read, title, owner):
    table = pd.DataFrame({"owner": [owner, owner, "Bo", owner, owner], "legs": [4, 2, 0, 4, 6]})
    pd.testing.assert_frame_equal(read(title + table.to_string(index=False, col_space=12)), table)


@pytest.mark.parametrize(
    "content",
    [
        "name,note\nAl,Hi.  There\nBo,Oh.  Well\n",
        "name  ,  note\nAl    ,  x\nBo    ,  y\n",
        "Our pets\nname, note\nAl, x\nBo, y\n",
    ],
)
def test_spaces_within_delimited_cells_do_not_divide_them(read, content):
    assert read(content).name.tolist() == ["Al", "Bo"]


TOWNS = "Al,Rome,cat\nBo,Oslo,dog\n" * 5


def test_a_rare_class_in_the_first_row_is_data(read):
    rows = "".join(f"pet {i},{kind}\n" for i, kind in enumerate(["owl", *["cat", "dog"] * 9]))
    assert read("name,kind\n" + rows).kind[0] == "owl"


LONG = "a,b\n" + "".join(f"{i},x\n" for i in range(100))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows below"),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", {}, "Row 1 looks like data"),
        ("name legs\nAl 4\nBo Peep 2\nCy 4\n", {}, "spaces between its cells, and row 3 has"),
        ("a  b  c\n1  2  3\n4     6\n7  8  9\n", {}, "spaces between its cells, and row 3 has"),
        ("full name  legs\nAl Smith   4\nBo Peep    2\n", {}, "some may hold spaces too"),
        ("Pets, today\nname,kind\nAl,cat\nBo,cat\n", {}, "header could be row 1 or row 2"),
        ("Pets\nname legs age\nAl 4 1\nBo 2 3\n", {}, "spaces between its cells, and row 1 has"),
        ("a,b,c\nname,town,kind\n" + TOWNS, {}, "header could be row 1 or row 2"),
        ("name legs\nLee,Al 4\nWu,Bo 2\n", {}, "could have spaces between its cells, or ','"),
        ("name     legs\nLee, Al  4\nWu, Bo\nNg, Cy   2\nLi, Di   2\n", {}, "spaces between"),
        ("a,a\n1,2\n", {}, "Two columns are called 'a'"),
        ("Title\n\na,b\n1,x\n2,x\nabout 3,x\n", {}, "'a' holds numbers, but row 6 has 'about 3'"),
        (LONG + "unknown,x\n" * 30, {}, "row 102 has 'unknown'"),
        (LONG + "inf,x\n", {}, "row 102 has 'inf'"),
        ("a,b\n2024-01-01,1\n2024-01-02,1\n2024-13-01,1\n", {}, "dates, but row 4"),
        ("a,b\n01/02/2024,x\n", {}, "'01/02/2024' could have the day or the month first"),
        ("a;b\n1.234;x\n56;y\n", {}, "'1.234' could have a decimal mark"),
        ("a,b\nx,1\ny,2\nTotal,3\n", {}, "Row 4, 'Total', is a footer"),
        ("a,b\nx,1\ny,2\n\nSource: a survey\n", {}, "Row 5, 'Source: a survey', is a footer"),
        (LONG + "4950,\n", {}, "Row 102 is the sum"),
        ("a\n" + "".join(f"{i}.5 kg\n{i}.5 lb\n" for i in range(9)), {}, "row 3 has '0.5 lb'"),
        ("a;b\n" + "".join(f"{i}.5;x\n{i},5;x\n" for i in range(9)), {}, "row 3 has '0,5'"),
        ("a,b\n1,x\n2,x,y\n3,x\n4,x\n", {}, "Row 3 has more cells"),
        (LONG + "1,x,y\n", {}, "row 102, has more cells"),
        (LONG + '1,"x\n2,y\n3,"z\n', {}, "row 102, has a quote"),
        (LONG + '1,"x', {}, "row 102, has a quote"),
        (LONG + "10", {}, "ends in the middle of row 102"),
        (gzip.compress(LONG.encode())[:-9], {}, "cut short"),
        (FORMS["Parquet"]()[:-9], {}, "cut short"),
        (FORMS["workbook"]()[:-99], {}, "not a readable workbook"),
        (np.random.default_rng(0).bytes(999), {}, "not text"),
        (LONG, {"id": "c"}, "no column 'c'; choose from 'a', 'b'"),
        (LONG, {"id": "b"}, "Row 3 repeats the id 'x'"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_mistakes_are_named(read, content, options, message):
    with pytest.raises(gj.InputError, match=message):
        read(content, **options)


def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch):
    monkeypatch.setattr("gnf_jax.data.contents.MAX_BYTES", len(LONG) - 1)
    with pytest.raises(gj.InputError, match="more than"):
        read(gzip.compress(LONG.encode()))


@pytest.mark.parametrize("name", ["adult", "dry_bean", "letter", "pendigits"])
def test_real_files_agree_with_pandas_when_it_is_told_how(real_data, name):
    path = real_data / "tabular" / f"{name}.csv"
    expected = pd.read_csv(path, skipinitialspace=True, na_values="?")
    pd.testing.assert_frame_equal(gj.read_table(path), expected)

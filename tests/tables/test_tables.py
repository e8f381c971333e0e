import io
import pickle
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from minipinn.tables import layout, match_columns, read_csv, reading, write_csv

SAMPLES = Path(__file__).parent / "samples"
nan = np.nan
CLEAN = (SAMPLES / "sensors.csv").read_text()
BODY = CLEAN.partition("\n")[2]
SENSORS = {
    "t": [0, 0.5, 1, 1.5, 2],
    "x": [0.25, 0.25, 0.75, 0.75, 1],
    "T": [20.5, nan, 21.375, 1234.5, 19.875],
    "flux": [-1.5, 0.0025, nan, -12.25, 3],
}


@pytest.fixture
def read(tmp_path):
    def save_and_read(content):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_csv(path)

    return save_and_read


def assert_columns(actual, expected):
    assert list(actual) == list(expected)
    for name, values in expected.items():
        assert_array_equal(actual[name], np.array(values, dtype=np.float64), strict=True)


def each_line(template):
    return "".join(template.format(line) + "\n" for line in CLEAN.splitlines())


WAYS_TO_SAVE = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quotes": each_line('"{}"').replace(",", '","'),
    "quoted decimal commas": each_line('"{}"').replace(",", '","').replace(".", ","),
    "padding": each_line(" {} ").replace(",", " , "),
    "padding with tabs": CLEAN.replace(",", ",\t"),
    "empty rows": "\n" + each_line("{}\n  \n,,,"),
    "trailing separators": each_line("{},,"),
    "trailing separators in rows only": "t,x,T,flux\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header only": "t,x,T,flux,\n" + BODY,
    "empty first column": each_line(",{}"),
    "title": "Rod test; 14 March, 2025\n" + CLEAN,
    "title from a spreadsheet": "Rod test,,,\n,,,\n" + CLEAN,
    "title with more commas": "a,b,c,d,e,f\n" + CLEAN,
    "title with a number in its last cell": "Versuch 3,Säule A,Mai,2026\n" + CLEAN,
    "metadata": "Operator: Ann\nRate:,10\nSerial,123456789\n" + CLEAN,
    "group names": "Where,,What,\n" + CLEAN,
    "comments": '# one two three four\n# a,"b\n' + each_line("{}\n#0.5,1,2,3"),
    "commented header": "# Rod test\n# " + CLEAN,
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "repeated header": CLEAN.replace("\n1,", "\nt,x,T,flux\n1,"),
    "units row": "t,x,T,flux\ns,mm,°C,W/m²\n" + BODY,
    "bracketed units row": "t,x,T,flux\n[ticks],(cubits),,-\n" + BODY,
    "units in header": "t (s),x[m],T [°C],flux (W/(m m))\n" + BODY,
    "units after a slash": "t / s,x / mm,T / °C,flux / (W/m²)\n" + BODY,
    "translated gaps": CLEAN.replace(",,", ",#NV,").replace(",\n", ",#N/D\n"),
    "stray bytes": ("Prüfung\nt,x,T [°C],flux\ns,µm,°C,W/m²\n" + BODY).encode("cp1252"),
    "unicode minus": CLEAN.replace("-", "−"),
    "named gaps": CLEAN.replace(",,", ",#N/A,").replace(",\n", ",NaN\n"),
    "other named gaps": CLEAN.replace(",,", ",NA,").replace(",\n", ",N/A\n"),
    "pandas index": each_line("7,{}")[1:],
    "pandas index saved twice": ",Unnamed: 0" + each_line("7,{}")[1:].replace("\n7,", "\n7,7,"),
    "unnamed note": each_line("{},").replace("3,\n", "3,check this\n"),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_each_way_of_saving_gives_the_same_columns(read, way):
    assert_columns(read(WAYS_TO_SAVE[way]), SENSORS)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";"])
@pytest.mark.parametrize(
    "header",
    ["t x T flux", "t, x, T, flux", "One rod, four columns\nt (s) x (m) T (K) flux (W)"],
)
def test_savetxt(tmp_path, delimiter, header):
    data = np.column_stack(list(SENSORS.values()))
    np.savetxt(tmp_path / "a.txt", data, delimiter=delimiter, header=header, footer="the end")
    assert_columns(read_csv(tmp_path / "a.txt"), SENSORS)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("u\n1.5\n2\n", {"u": [1.5, 2]}),
        ("u\n1,5\n2\n", {"u": [1.5, 2]}),
        ("# u\n1.5\n", {"u": [1.5]}),
        ("Room temperature\n1.5\n", {"Room temperature": [1.5]}),
        ("Rod test\nu\n1.5\n", {"u": [1.5]}),
        ("Operator: Ann\nspeed\n1.5\n", {"speed": [1.5]}),
        ("t,u\n1,5\n2,7\n", {"t": [1, 2], "u": [5, 7]}),
        ("# t u\n1,5\n", {"t": [1], "u": [5]}),
        ("t u\n100 200\n", {"t": [100], "u": [200]}),
        ("# Rod test\nt   u\n 1   2\n", {"t": [1], "u": [2]}),
        ("# time heat\n# s J\n1 2\n", {"time": [1], "heat": [2]}),
        ("t u\n(s) (m)\n1 2\n", {"t": [1], "u": [2]}),
        ("Rate,10\n\nt,u\n1,2\n", {"t": [1], "u": [2]}),
        ("Cooling test, run 3\nt,T\n1,2\n", {"t": [1], "T": [2]}),
        ("Title,\nt,u\n1,\n", {"t": [1], "u": [nan]}),
        ("t,u\n#N/A,1\n2,3\n", {"t": [nan, 2], "u": [1, 3]}),
        ("t,u\n#N/D,1\n#NV,3\n", {"t": [nan, nan], "u": [1, 3]}),
        ("u / u0,u\n1,2\n", {"u / u0": [1], "u": [2]}),
        ("t,u\nNA,NA\n2,3\n", {"t": [nan, 2], "u": [nan, 3]}),
        ("t,u\nN/A,N/A\n2,3\n", {"t": [nan, 2], "u": [nan, 3]}),
        ("Run 3 of the rod\nt u\n1 2\n", {"t": [1], "u": [2]}),
        ("t,Na\n1,\n", {"t": [1], "Na": [nan]}),
        ("t;u\n0,5;1,234\n", {"t": [0.5], "u": [1.234]}),
        ("t,u\n1,1.234\n", {"t": [1], "u": [1.234]}),
        ("probe,u\n#1,5\n#2,6\n", {"u": [5, 6]}),
        ("probe,u\n1_2,5\n", {"u": [5]}),
        ("date,u\n12 Jan 2025,5\n", {"u": [5]}),
        ('note,u\n"two\nlines",5\n', {"u": [5]}),
        ("x[1] (m),u [1],x[0] (m)\n1,2,3\n", {"x": [[3, 1]], "u": [2]}),
    ],
)
def test_small_files(read, content, expected):
    assert_columns(read(content), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("t,u\n", "no rows"),
        ("1,2\n3,4\n", "no header above line 1"),
        ("1,2\nbad,worse\n3,4\n", "no header"),
        ("left,1\nright,ERR\nleft,2\n", "no header"),
        ("t,u\noops,1\n2,3\n", "line 2, column 't': 'oops' is not a number"),
        ("t,u\nbad,worse\n2,3\n", "line 2, column 't': 'bad'"),
        ("time,heat\na,b\n2,3\n", "line 2, column 'time': 'a'"),
        ("Rod test, run A\ntime,heat\n2,3\n", "if line 1 is a title .* start it with '# '"),
        ("t,u\ns,ERR\n2,3\n", "line 2, column 't': 's'"),
        ("t,u\n1s,2m\n2,3\n", "line 2, column 't': '1s'"),
        ("u\noops\n2\n", "line 2, column 'u': 'oops'"),
        ("u\n?\n2\n", r"line 2, column 'u': '\?'"),
        ("u\n(5)\n2\n", r"line 2, column 'u': '\(5\)'"),
        ("# u\noops\n2\n", "line 2, column 'u': 'oops'"),
        ("# time heat\n1.2.3 ERR\n2 3\n", "line 2, column 'time': '1.2.3'"),
        ("Probe name,u\n\nleft,ERR\nright,1\n", "line 3, column 'u': 'ERR'"),
        ("date,u\n2025-03-14,-\n2025-03-15,1\n", "line 2, column 'u': '-'"),
        ("t,u\n#DIV/0!,1\n2,3\n", "line 2, column 't': '#DIV/0!'"),
        ("t,u\n1,2\n#¡VALOR!,1\n", "line 3, column 't': '#¡VALOR!'"),
        ("Title\r\n\r\nt,u\r\n1,2\r\n3,4x\r\n", "line 5, column 'u': '4x'"),
        ('note,u\n"a\nb",1\nc,x\n', "line 4, column 'u': 'x'"),
        ("t,u\n1,-inf\n", "line 2, column 'u': '-inf' is infinite"),
        ("t,u\n1,1e999\n", "infinite"),
        ("t;u\n1;1,234\n", "line 2, column 'u': '1,234' may .* 1234 or 1,2340"),
        ("t;u\n1;1.234\n", "'1.234' may"),
        ("t;u\n0,5;86.400\n", "'86.400' may"),
        ('t,u\n0.5,"1,234"\n', "'1,234' may"),
        ('t,u\n1,"1,234.5"\n', "'1,234.5' has a thousands separator"),
        ("t,u,t\n1,2,3\n", "columns 1 and 3 are both named 't'"),
        ("T (K),T (°C)\n1,2\n", "both named 'T'"),
        ("t,u\n1,2\n3\n", "line 3: 1 cell"),
        ("t,u\n1,2,3\n4,5\n", "line 2: 3 cell"),
        ("t,u,v\n1,2\n3,4\n", "line 2: 2 cell"),
        ("t;u\n1;2;3\n", "line 2: 3 cell"),
        ("Rod test\n1,5\n2,7\n", "line 2: 2 cell"),
        ("t,,u\n1,2,3\n", "'2' is in column 2"),
        (",u\n0.5,1\n", "'0.5' is in column 1"),
        ("t,u,,\n1,2,,3\n", "line 2: 4 cell"),
        ("t,u,,\n1,2\n1,2,,Total\n", "line 3: 'Total'"),
        ('sep="\nt"u\n1"2\n', "no column of numbers"),
        ("x[0],x[2]\n1,2\n", r"'x' must be numbered from 0, but none is \[1\]"),
        ("x,x[0]\n1,2\n", "numbered from 0"),
        ('t,note\n1,"open\n2,shut\n', "line 2: a quotation mark"),
        ("probe,u\na,1\nb,2\nTotal,3\n", "line 4: 'Total'"),
        ("a,b\nleft,right\n", "no column of numbers: line 2 has 'left'"),
        (CLEAN.encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_errors_are_one_line_and_name_the_file(read, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(content)
    assert "data.csv: " in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t," + "u" * 5000 + "\n1,2\n3,oops", "is not a number"),
        ("t;" + "u" * 5000 + "\n1;1,234", "may have a thousands separator"),
        (",".join(f"x[{n + 1}]" for n in range(500)) + "\n" + "1," * 500, "numbered from 0"),
        ("t,u\n" + "1,2\n" * 600 + '"' + "3" * 200_000, "line 602: a cell has over 131,072"),
    ],
    ids=["name", "name and mark", "components", "cell"],
)
def test_errors_stay_short_whatever_is_long(read, tmp_path, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(content)
    assert len(str(caught.value)) < len(str(tmp_path)) + 250


@pytest.mark.parametrize("rest", ["1,2\n" * 400, "a b,c\n" * 400 + "1,2\n"], ids=["rows", "titles"])
def test_a_wide_first_row_is_not_paid_for_in_every_other(read, monkeypatch, rest):
    widths, reach = [], layout._reach
    monkeypatch.setattr(layout, "_reach", lambda row: widths.append(len(row)) or reach(row))
    tracemalloc.start()
    with suppress(ValueError):
        read("a b,c" + "," * 5000 + "\n" + rest)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(widths) < 50 * 5000 and peak < 400 * 5000


def test_running_out_of_memory_names_the_file(read, monkeypatch):
    monkeypatch.setattr(reading, "find_table", Mock(side_effect=MemoryError))
    with pytest.raises(ValueError, match=r"data\.csv: too large for memory"):
        read(CLEAN)


def test_workbook_missing_file_and_oversized_file(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(ValueError, match="save it as CSV UTF-8"):
        read_csv(tmp_path / "a.xlsx")
    with pytest.raises(OSError, match=r"absent\.csv"):
        read_csv(tmp_path / "absent.csv")
    monkeypatch.setattr(reading, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="over the limit"):
        read_csv(SAMPLES / "sensors.csv")


def test_rows_beyond_the_top_of_the_file_are_checked_too(read):
    assert len(read("t,u\n" + "1,2\n" * 2000)["u"]) == 2000
    with pytest.raises(ValueError, match="line 2002, column 'u': 'x'"):
        read("t,u\n" + "1,2\n" * 2000 + "1,x\n")


def test_columns_of_text_are_left_out_and_named_when_asked_for():
    columns = pickle.loads(pickle.dumps(read_csv(SAMPLES / "logger.csv")))
    assert_columns(columns, {"t": [0, 86400, 172800, 259200], "u": [1.25, nan, -0.5, 0.125]})
    with pytest.raises(ValueError, match=r"logger\.csv: column 'probe' .* line 2 has 'left end'"):
        columns["probe"]
    with pytest.raises(ValueError, match="column 'date' holds no numbers"):
        match_columns(columns, ["u", "Date"])
    with pytest.raises(KeyError, match="Did you mean 'u'"):
        columns["U"]
    assert match_columns(columns, ["U", "x"]) == {"U": "u"}


def test_match_columns():
    assert match_columns(["T", "t"], ["t", "T"]) == {"t": "t", "T": "T"}
    assert match_columns(["T", "t"], ["t"]) == {"t": "t"}
    assert match_columns(["T"], ["t", "T"]) == {"T": "T"}
    assert match_columns(iter(["X", "note"]), iter(["x", "x", "u"])) == {"x": "X"}
    with pytest.raises(ValueError, match=r"'NU', 'Nu'.* 'nu'"):
        match_columns(["NU", "Nu"], ["nu"])
    with pytest.raises(ValueError, match="'NU' fits both 'nu' and 'Nu'"):
        match_columns(["NU"], ["nu", "Nu"])


RANDOM = np.random.default_rng(0).normal(size=(50, 3)) * np.logspace(-300, 300, 50)[:, None]


@pytest.mark.parametrize(
    "columns",
    [
        SENSORS,
        {"x": RANDOM, "u": RANDOM[:, :1], "step": np.arange(50)},
        {"u": np.array([0.1, 1.234], dtype=np.float32), "inside": [True, False]},
        {"u": [nan, 1.234, nan]},
        {"u": [nan], "v": [nan]},
        {"# n": [1], "=1+1": [2], "-u": [[3, 4]], "0.5": [5], 'a, "b"; c': [6], "θ'": [7]},
    ],
)
def test_written_files_read_back_exactly(tmp_path, columns):
    write_csv(tmp_path / "out.csv", columns)
    assert_columns(read_csv(tmp_path / "out.csv"), columns)


def test_written_text():
    stream = io.StringIO()
    write_csv(stream, {"=a": [1], "+b": [2.0], "-c": [nan], "@d": [2**62 + 1]})
    assert stream.getvalue() == "'=a,'+b,'-c,'@d\n1,2.0,,4611686018427387905\n"


@pytest.mark.parametrize(
    "columns", [{}, {"u": [1], "v": [1, 2]}, {"u": [1j]}, {"u": ["=1"]}, {"u": np.ones((1, 1, 1))}]
)
def test_bad_columns_leave_the_old_file_alone(tmp_path, columns):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ValueError, match="column"):
        write_csv(path, columns)
    assert path.read_text() == "old"

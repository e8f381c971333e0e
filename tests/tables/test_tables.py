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
PINNACLE = Path(__file__).parents[3] / "shared" / "data" / "pinnacle"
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
    "percent comments": "% Rod test\n% Rate: 10\n% " + CLEAN + "% the end\n",
    "prose between rows": each_line("{}\n# probe moved, 5 mm, to the left, again"),
    "date as title": "2025-03-14\n" + CLEAN,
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
        ("Run 3\n\nV\n784\n", {"V": [784]}),
        ("Run 3\n\n# id Time_s\nleft 1,04\n", {"Time_s": [1.04]}),
        ("Sensor 1,Sensor 2\n1,2\n", {"Sensor 1": [1], "Sensor 2": [2]}),
        ("Sensor 1,Sensor 2\nV,V\n1,2\n", {"Sensor 1": [1], "Sensor 2": [2]}),
        ("Sensor 1,Sensor 2\nV,mA\n1,2\n", {"Sensor 1": [1], "Sensor 2": [2]}),
        ("Sensor 1\nV\n1\n", {"Sensor 1": [1]}),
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
        ("probe,u\n#1,5\n#1a,6\n#2 repeat,8\nref,9\n", {"u": [5, 6, 8, 9]}),
        ('probe,u\n"#left",5\n', {"u": [5]}),
        ("probe,u\n# moved, then cleaned\nleft,5\n", {"u": [5]}),
        ("date,u\n#2025-03-14,4\n2025-03-15,5\n", {"u": [5]}),
        ("% Model,rod.mph\n% Length unit,m\n% x,T (K)\n0,293\n", {"x": [0], "T": [293]}),
        ("% x T\n   0.0e+00   2.9e+02\n", {"x": [0], "T": [290]}),
        ("%time heat\n1 2\n", {"time": [1], "heat": [2]}),
        ("% X    u (K) @ t=0    u @ t=1\n1 2 3\n", {"X": [1], "u @ t=0": [2], "u @ t=1": [3]}),
        ("% X    u (K) @ t=0, a=1\n1    2\n", {"X": [1], "u @ t=0, a=1": [2]}),
        ("% X,u (1) @ t=0\n1,2\n", {"X": [1], "u @ t=0": [2]}),
        ("t,10%,45°\n1,2,3\n", {"t": [1], "10%": [2], "45°": [3]}),
        ("#2theta,I\n1,2\n", {"2theta": [1], "I": [2]}),
        ("%,t\n45,1\n", {"%": [45], "t": [1]}),
        ("RH,t\n%,s\n45,1\n", {"RH": [45], "t": [1]}),
        ("Höhe;Wärme\n0;1,5\n", {"Höhe": [0], "Wärme": [1.5]}),
        ("Sample name\tu\nrun 1\t5\nrun 2\t6\n", {"u": [5, 6]}),
        ("# id,u\nrun 1,5\n", {"u": [5]}),
        ("u\n1,5\n2\n3\n4\n", {"u": [1.5, 2, 3, 4]}),
        ("# made by Ann\ntime,heat\n1,2,\n", {"time": [1], "heat": [2]}),
        ("# t u\n1 2,5\n", {"t": [1], "u": [2.5]}),
        ("t\t\tu\n1\t2\n", {"t": [1], "u": [2]}),
        ("Rate,10\nGain,5\n\nprobe,u\nleft,1\n", {"u": [1]}),
        ("Rate,10\ndate,u\n2025-03-14,1\n", {"u": [1]}),
        ("# Rod test\n2theta,I\n1,2\n", {"2theta": [1], "I": [2]}),
        ("# probe u\na 1\n# moved again\nb 2\n", {"u": [1, 2]}),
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
        ("Rod test;Monday\n# angle;I\n5;1\n", "line 1 or 2 could be the header"),
        ("t,u\noops,1\n2,3\n", "line 2, column 't': 'oops' is not a number"),
        ("t,u\nbad,worse\n2,3\n", "line 2, column 't': 'bad'"),
        ("time,heat\na,b\n2,3\n", "line 2, column 'time': 'a'"),
        ("Rod test, run A\ntime,heat\n2,3\n", "if line 1 is a title .* start it with '# '"),
        ("# time heat\n1s 2m\n2 3\n", "line 2, column 'time': '1s'"),
        ("# probe u\na 1\n\nb ERR\nc 2\n", "line 4, column 'u': 'ERR'"),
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
        ('sep="\nt"u\n1"2\n', "line 2, column 'sep="),
        ("x[0],x[2]\n1,2\n", r"'x' must be numbered from 0, but none is \[1\]"),
        ("x,x[0]\n1,2\n", "numbered from 0"),
        ('t,note\n1,"open\n2,shut\n', "line 2: a quotation mark"),
        ("probe,u\na,1\nb,2\nTotal,3\n", "line 4: 'Total'"),
        ("probe,u\na,1\n#b,2\n", "line 3: '#b,2' starts like a comment but is shaped like data"),
        ("probe,u\n#left,1\n#right,2\n", "line 2: '#left,1' starts like a comment"),
        ("probe;u\na;1\n# 2;2,5\n", "line 3: '# 2;2,5' starts like a comment"),
        ("probe t u\na 0 1\n#1a 1 2\n", "line 3: '#1a 1 2' starts like a comment"),
        ("probe,u\na,1\n%b,2\n", "take the '%' off"),
        ("probe,u\n1,1\n#1a,2\n", "line 3, column 'probe': '#1a' is not a number"),
        ("probe,u\n1,1\n#ref,2\n", "line 3: '#ref,2' starts like a comment"),
        ("t,u\ns,m\n-,-\n1,2\n", "line 3, column 't': '-'"),
        ("p\tu\na\t1,5\nb\t2,5x\t3\nc\t3,5\n", "line 3: 3 cell"),
        ("t;u\n1;2\n3\n", "line 3: 1 cell"),
        ("% Length unit: m\n1 2 3\n", "no header"),
        ("Höhe;u\n0;1\n".encode("cp1252"), "line 1: the name 'H.he' is damaged, .* not UTF-8"),
        ("# t Δu\n0 1\n".encode("cp1253"), "not UTF-8"),
        ("t;u\n0;1\xa0234\n".encode("cp1252"), "thousands separator"),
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
    widths, shape = [], layout.shape
    monkeypatch.setattr(layout, "shape", lambda row: widths.append(len(row)) or shape(row))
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


def test_a_header_just_below_the_top_of_the_file_is_not_found(read):
    with pytest.raises(ValueError, match="no header above line 501"):
        read("\n" * 500 + "# u\n1\n")


def test_columns_of_text_are_left_out_and_named_when_asked_for():
    columns = pickle.loads(pickle.dumps(read_csv(SAMPLES / "logger.csv")))
    assert_columns(columns, {"t": [0, 86400, 172800, 259200], "u": [1.25, nan, -0.5, 0.125]})
    with pytest.raises(ValueError, match=r"logger\.csv: column 'probe' .* line 2 has 'left end'"):
        columns["probe"]
    with pytest.raises(ValueError, match="column 'date' holds no numbers"):
        match_columns(columns, ["u", "Date"])
    with pytest.raises(KeyError, match="Did you mean 'u'"):
        columns["U"]
    assert match_columns(columns, ["U", "t", "x"]) == {"U": "u", "t": "t"}


def test_match_columns():
    assert match_columns(["T", "t"], ["t", "T"]) == {"t": "t", "T": "T"}
    assert match_columns(["T", "t"], ["t"]) == {"t": "t"}
    assert match_columns(["T"], ["t", "T"]) == {"T": "T"}
    assert match_columns(iter(["X", "note"]), iter(["x", "x", "u"])) == {"x": "X"}
    with pytest.raises(ValueError, match=r"'NU', 'Nu'.* 'nu'"):
        match_columns(["NU", "Nu"], ["nu"])
    with pytest.raises(ValueError, match="'NU' fits both 'nu' and 'Nu'"):
        match_columns(["NU"], ["nu", "Nu"])


@pytest.mark.parametrize(
    ("headers", "names"),
    [("t x Temp", "x T"), ("x P pressure", "x p"), ("X depth u", "x u"), ("Omega spin", "omega")],
)
def test_another_letter_case_is_refused_while_numbers_are_left_over(headers, names):
    with pytest.raises(ValueError, match=r"only in another letter case, and column .* might be"):
        match_columns(dict.fromkeys(headers.split(), (1, 2)), names.split())


def test_another_letter_case_is_accepted_where_it_is_sure():
    table = {"X": [1], "U": [2], "note": ["left"], "remarks": [nan], "v": np.sin}
    assert match_columns(table, ["x", "u"]) == {"x": "X", "u": "U"}
    assert match_columns(table, ["x"], others=["u"]) == {"x": "X"}
    assert match_columns({"Flow rate": [1], "t": [2]}, ["flow_rate"]) == {"flow_rate": "Flow rate"}


@pytest.mark.parametrize(("headers", "name"), [("t kelvin", "T"), ("P pressure", "p")])
def test_another_use_does_not_excuse_a_likely_column(headers, name):
    with pytest.raises(ValueError, match=f"column '{headers.split()[1]}' might be meant"):
        match_columns(dict.fromkeys(headers.split(), (1, 2)), [name], others=headers.split())


def with_column(cells):
    rows = (f"{2**row};{cell}\n" for row, cell in enumerate(cells.split("|")))
    return "t;extra\n" + "".join(rows)


@pytest.mark.parametrize(
    "cells",
    [
        *("45%|50%", "45,5 %|", "45%|error|50%", "$3|-$1,200.50", "3 €|4 €", "USD 3|USD 4"),
        *("12 mm|3 cm", "5V|12V", "20°C|21°C", "20 deg C|21 deg C", "3 apples|4 apples"),
        *("1.2k|3.4M", "<0.5|<0.1", "5 ± 1|6 ± 2", "1.5D+03|2.5D-01", "'1.5|'2", "1e-3 m/s2"),
    ],
)
def test_numbers_with_a_unit_or_sign_are_not_left_out_as_text(read, cells):
    with pytest.raises(ValueError, match=r"line 2, column 'extra': .* with a unit or a sign"):
        read(with_column(cells))


@pytest.mark.parametrize(
    "cells",
    [
        *("1a|1b|2a", "1A|1B|1C", "1st|2nd", "S1|S2", "run 1|run 2", "#1|#2", "1-1|1-2"),
        *("14.03.2025|15.03.2025", "3/14/25|3/15/25", "14 Mar 2025", "14-Mar|15-Mar", "14Mar2025"),
        *("12:30|12:31", "2025-03-14T12:30:00Z", "fine|50%|dry|wet", "Anna|Max|Tom", "min|min"),
        *("static|total|static|total", "std|a|b", "good|total failure", "a|b|c|"),
    ],
)
def test_labels_dates_and_notes_are_left_out_as_text(read, cells):
    assert_columns(read(with_column(cells)), {"t": 2 ** np.arange(cells.count("|") + 1)})


MEASURED = "id,t,u\na,0,1.5\nb,1,2.25\nc,3,4.5\nd,7,3\n"


@pytest.mark.parametrize(
    "label",
    [
        *("Mean", "Summe", "Mittelwert", "Moyenne", "Promedio", "Итого", "合計", "Grand total"),
        *("TOTAL:", "Mean (n=4)", "Std", "Std. dev.", "Max", "Median", "Gesamtergebnis", "Σ"),
    ],
)
def test_a_summary_is_known_by_its_label(read, label):
    with pytest.raises(ValueError, match=r"line 6: .* marks a summary"):
        read(f"{MEASURED}{label},50,60\n")


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (MEASURED + "Mean,1,2\nStd,1,1\n", 6),
        (MEASURED + "Subtotal,1,2\ne,1,1\nSubtotal,1,2\n", 6),
        (MEASURED + "Yhteensä,11,11.25\n", 6),
        (MEASURED + "Keskiarvo,2.75,2.81\nHajonta,3.1,1.3\n", 6),
        (MEASURED + ",,\n,,11.25\n", 7),
        (MEASURED + ",2.75,2.8125\n", 6),
        (MEASURED + ",,1.28\n", 6),
        ("t,u\n0,1\n1,2\n2,3\n,6\n", 5),
        ("t,u\n0,1.5\n1,2.25\n3,4.5\n4,8.25\n", 5),
        ("u\n1\n5\n3\n\n9\n", 6),
    ],
)
def test_other_summaries_are_refused_at_their_first_line(read, content, line):
    with pytest.raises(ValueError, match=f"line {line}: .*(marks a summary|are the sums)"):
        read(content)


@pytest.mark.parametrize(
    "columns",
    [
        {"t": [0, 1, 2, 3, 4], "u": [0, 2, 4, 6, 8]},
        {"t": [0, 1, 2, 3], "u": [5, 6, 7, nan]},
        {"x": [0, 0.25, 0.75, 1]},
        {"x": [0, 1, 0, 1, 0.5], "y": [0, 0, 1, 1, 0.5]},
        {"u": [2, 2, 2, 2], "v": [1, -1, 0, 0]},
        {"u": [1e308, -1e308, 1e308, 1e308], "v": [1e308] * 4},
    ],
)
def test_measurements_that_agree_with_a_sum_or_mean_by_chance_are_read(tmp_path, columns):
    write_csv(tmp_path / "out.csv", columns)
    assert_columns(read_csv(tmp_path / "out.csv"), columns)


def test_ordinary_labelled_tables_are_seldom_taken_to_have_a_summary(read):
    rng, refused = np.random.default_rng(0), 0
    for size in rng.integers(4, 13, 500):
        kinds = [rng.integers(0, 10, size), np.arange(size) / 2, np.full(size, 3)]
        kinds.append(rng.normal(20, 2, size).round(1))
        labels = rng.choice(["top", "left", "right", "middle", "s9", "s10"], size)
        rows = zip(labels, *(kinds[kind] for kind in rng.permutation(4)[:2]), strict=True)
        try:
            read("id,t,u\n" + "".join(f"{label},{t},{u}\n" for label, t, u in rows))
        except ValueError:
            refused += 1
    assert refused <= 1


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("poisson1_cg_data.dat", ["X", "Y", "u"]),
        ("ns_0_obstacle.dat", ["x", "y", "u", "v", "p"]),
        ("lid_driven_a4.dat", ["x", "y", "u @ Re=100", "v @ Re=100", "p @ Re=100"]),
        ("burgers1d.dat", ["X", *(f"u @ t={step / 10:g}" for step in range(11))]),
        ("heat_longtime.dat", ["X", "Y", *(f"u @ t={step / 5:g}" for step in range(501))]),
    ],
)
def test_real_comsol_exports(file, names):
    if not (PINNACLE / file).exists():
        pytest.skip(f"{file} is absent")
    numbers = np.loadtxt(PINNACLE / file, comments="%", encoding="utf-8")
    assert_columns(read_csv(PINNACLE / file), dict(zip(names, numbers.T, strict=True)))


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

import pytest

from functions.finding_changed.url_file import read_lines

A, B = "slack://T1/B2/c3/#ops", "mailtos://me:pw@example.org?to=a@example.org,b@example.org"


def read(tmp_path, content):
    (tmp_path / "urls").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_lines(str(tmp_path / "urls"))


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n{B}\r\n\r\n",
        f"{A}\r{B}\r",
        f"# chat\n  {A}  # the team's\n\n\t# mail\n{B}\xa0\n",
        f"\"{A}\"\n'{B}' # quoted",
        f"\u201c{A}\u201d\n\u200b`{B}`",
        f'- {A}\n  - "{B}",',
        f"{A}\n{B}\n{A}",
        f"# caf\xe9\n{A}\n{B}".encode("latin-1"),
    ],
)
def test_a_file_as_people_type_it(tmp_path, content):
    assert [(line.url, line.mistake) for line in read(tmp_path, content)] == [(A, ""), (B, "")]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (f"\n# x\nURL={A}", "line 3 of OPMEDIC_NOTIFY_FILE has a wrong tag"),
        (f'"{A}', "line 1 of OPMEDIC_NOTIFY_FILE is not a URL"),
        (f"{A}, {B}", "line 1 of OPMEDIC_NOTIFY_FILE holds several URLs"),
        (f"{A}\xe9".encode("latin-1"), "line 1 of OPMEDIC_NOTIFY_FILE is not UTF-8"),
        (A.encode("utf-16"), "OPMEDIC_NOTIFY_FILE is not UTF-8"),
        ("\n".join(f"{A}{n}" for n in range(21)), "OPMEDIC_NOTIFY_FILE is too long"),
        pytest.param("#" * 70_000, "OPMEDIC_NOTIFY_FILE is too long", id="huge"),
    ],
)
def test_a_mistake_is_named_and_the_url_is_not(tmp_path, content, said):
    (line,) = read(tmp_path, content)
    assert f"{line.place} {line.mistake}".startswith(said)
    assert "T1" not in repr(line)


def test_no_file_is_no_mistake_but_a_folder_is(tmp_path):
    assert read_lines("") == read_lines(str(tmp_path / "absent")) == read(tmp_path, "") == []
    assert read_lines(str(tmp_path))[0].mistake == "cannot be read: Is a directory"

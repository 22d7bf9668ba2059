import pytest

from boxcull.formats.name_lists import read_class_names


@pytest.mark.parametrize(
    "text",
    [
        "hot dog\n杯子",
        "\ufeffhot dog\r\n杯子\r\n",
        " hot dog\t\n杯子\xa0\n\n \n",
        "hot dog\r杯子\r",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "coco.names").write_bytes(text.encode())
    assert read_class_names(tmp_path / "coco.names") == ["hot dog", "杯子"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("names.txt", b"cat\n\ndog\n", "line 2 is blank"),
        ("names.txt", b"\n", "is empty"),
        ("names.txt", "cat\ndog".encode("utf-16"), "not UTF-8"),
        ("names.txt", "cat\ndog".encode("utf-16-le"), "not UTF-8"),
        ("data.yaml", b"names:\n- cat\n", "not a plain list"),
    ],
)
def test_a_file_that_could_misname_classes_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_class_names(tmp_path / name)

import os
import stat

import pytest

from boxcull.formats.writing import check_outputs, write_atomically


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.json"
    path.write_text("old")
    return path


def test_missing_folders_are_made_by_writing_and_not_by_checking(tmp_path):
    path = tmp_path / "a" / "b" / ("c" * 250)
    check_outputs([path], [])
    assert not list(tmp_path.iterdir())
    write_atomically(path, [b"ne", b"w"])
    assert [file.read_text() for file in path.parent.iterdir()] == ["new"]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), FileNotFoundError(2, "gone", "a.jpg")])
def test_a_failure_leaves_the_old_file_and_nothing_else(old, failure):
    def chunks():
        yield b"x" * 100_000
        assert old.read_text() == "old"
        raise failure

    with pytest.raises(type(failure)) as caught:
        write_atomically(old, chunks())
    assert caught.value is failure
    assert [file.read_text() for file in old.parent.iterdir()] == ["old"]


def test_links_and_permissions_stay(old):
    old.chmod(0o600)
    link = old.with_name("link.json")
    link.symlink_to(old)
    write_atomically(link, [b"new"])
    assert link.is_symlink()
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o600)


def test_a_new_file_has_the_usual_permissions(old):
    write_atomically(old.with_name("new"), [])
    assert old.with_name("new").stat().st_mode == old.stat().st_mode


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_recognised_through_a_link(old, link):
    other = old.with_name("other.json")
    link(old, other)
    for output, source in ((old, other), (other, old)):
        with pytest.raises(ValueError, match="would overwrite the input"):
            check_outputs([output], [source])


def test_an_input_is_recognised_through_a_folder_that_is_not_there_yet(old):
    with pytest.raises(ValueError, match="would overwrite the input"):
        check_outputs([old.parent / "new" / ".." / old.name], [old])


def test_two_outputs_cannot_be_one_file(tmp_path):
    (tmp_path / "link").symlink_to("new")
    with pytest.raises(ValueError, match="are one file"):
        check_outputs([tmp_path / "new", tmp_path / "link"], [])


def test_only_ordinary_files_are_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="is a device or a pipe"):
        write_atomically(tmp_path / "pipe", [])
    with pytest.raises(ValueError, match="is a folder"):
        check_outputs([tmp_path], [])


def test_an_unwritable_place_is_found_by_checking(old):
    with pytest.raises(NotADirectoryError) as caught:
        check_outputs([old / "new.json"], [])
    assert caught.value.filename == str(old / "new.json")

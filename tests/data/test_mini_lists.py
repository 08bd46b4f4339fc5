"""miniImageNet's lists, as spreadsheets and editors save them."""

import pytest

from fsdg.data.layouts import mini
from fsdg.errors import FsdgError


def read(folder, text):
    for name in ("train", "val", "test"):
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return mini(folder)["base"]


@pytest.mark.parametrize(
    "text",
    [
        "filename;label\na.jpg;n1\nb.jpg;n2",
        "filename\tlabel\na.jpg\tn1\nb.jpg\tn2\n",
        '"Label", "Filename"\n"n1", "a.jpg"\n  \n,\n"n2", "b.jpg"\n',
        "\n,filename,label\n0,a.jpg,n1\n1,b.jpg,n2\n",
    ],
)
def test_a_resaved_list_reads_the_same(tmp_path, text):
    images = tmp_path / "images"
    assert read(tmp_path, text) == {"n1": [str(images / "a.jpg")], "n2": [str(images / "b.jpg")]}


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "header"), ("My list\nfilename,label\n", "header"), ("filename,label\n\na.jpg,\n", "Line 3 of")],
)
def test_a_damaged_list_names_its_fault(tmp_path, text, message):
    with pytest.raises(FsdgError, match=message):
        read(tmp_path, text)

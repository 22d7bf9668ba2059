import csv

import pytest

from boxcull import Detections, read_detections, write_detections

CLEAN = "x1,y1,x2,y2,score,class\n1.5,2,11.5,22,0.9,cup\n0,0,4,4,0.25,mug\n"
EXPECTED = Detections(
    [[1.5, 2, 11.5, 22], [0, 0, 4, 4]], [0.9, 0.25], [0, 1], class_names=["cup", "mug"]
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_detections(tmp_path / "a.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("cup\n", "cup\n\n,,,,,\nx1,y1,x2,y2,score,class\n") + "\n \n",
        "Run 7, Tuesday\n\n" + CLEAN.rstrip(),
        CLEAN.replace("x1,y1,x2,y2,score,class", "X Min (px),y_min,XMAX,ymax,Confidence,Label"),
        "label,conf,left,top,width,height\ncup,.9,1.5,2,10,20\nmug,.25,0,0,4,4\n",
        "cx,cy,w,h,score,name\n6.5,12,10,20,.9,cup\n2,2,4,4,.25,mug\n",
        "x0,y0,x1,y1,score,class,name\n1.5,2,11.5,22,.9,0.0,cup\n0,0,4,4,.25,1.0,mug\n",
        'note,x1,y1,x2,y2,score,class\n12",1.5,2,11.5,22,.9,cup\n9",0,0,4,4,.25,mug\n',
        'note,x1,y1,x2,y2,score,class\n"a\n,""b",1.5,2,11.5,22,.9,"cup"\n,0,0,4,4,.25,mug\n',
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == [(None, EXPECTED)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("1,2,3,4,0.5\n", "no header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("mug", "café").encode("cp1252"), "line 3 is not UTF-8"),
        ("title\n" + CLEAN.replace("0,0,4", "\n0,n/a,4"), "line 5: y1 is 'n/a', where a number"),
        (CLEAN.replace("0.25", "nan"), "line 3: score is 'nan'"),
        (CLEAN.replace("0.25,mug", "0.2"), "line 3: class is empty"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has 7 cells"),
        (CLEAN.replace("cup", '"cup'), "line 2: .*quotes"),
        (CLEAN.replace("0,0,4", "9,0,4"), "line 3: x2 is '4', less than x1"),
        ("x1;y1;x2;y2;score\n0;0;1.234;5,5;0,5\n", "line 2: x2 is '1.234'.*thousands"),
        ("x1;y1;x2;y2;score\n0;0;1,234;5;1\n", "line 2: x2 is '1,234'.*thousands"),
        ('x1,y1,x2,y2,score\n"1,000",0,"1,010",10,0.9\n', "line 2: x1 is '1,000'.*thousands"),
        ('x1,y1,x2,y2,score\n0,0,"1,010.5",10,0.9\n', "line 2: x2 is '1,010.5'.*thousands"),
        ("x1;y1;x2;y2;score\n1.000;0;1.010;10;0,9\n", "line 2: x1 is '1.000'.*thousands"),
        ("x1,y1,x2,y2,x3,y3,x4,y4,score,class\n", "four corners"),
        ("x0,y0,x1,y1,x2,y2,x3,y3,score\n", "four corners"),
        ("xtl,ytl,xtr,ytr,xbr,ybr,xbl,ybl,score\n", "four corners"),
        ("left,top,width,height,rotation,score\n", "suggests rotated boxes"),
        ("x1,y1,x2,y2,score,species,type\n", "'species' or 'type' may be the class"),
        ("x1,y1,x2,y2,score,name,type\n", "'name' or 'type' may be the class"),
        ("x,y,w,h,score\n", "top left or at its centre"),
        ("cx,cy,w,h,angle,score\n", "suggests rotated boxes"),
        ("x1,y1,x2,y2\n", "no column holds the scores"),
        ("x1,y1,x2,y2,score,conf\n", "mean the same"),
        ("image,x1,y1,x2,y2,score\na,0,0,1,1,1\n,0,0,1,1,1\n", "line 3: image is empty"),
    ],
)
def test_a_bad_file_is_refused_with_the_line_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=rf"a\.csv.*{message}"):
        read(text)


def test_box_format_settles_what_the_header_leaves_open(read):
    [(_, found)] = read("x,y,w,h,score\n5,5,2,2,1\n", box_format="cxcywh")
    assert found.boxes.tolist() == [[4, 4, 6, 6]]
    with pytest.raises(ValueError, match="are xyxy, not xywh"):
        read(CLEAN, box_format="xywh")


def test_images_are_told_apart_by_all_their_columns(read):
    rows = ["a,1,0,0,1,1,1", "a,2,0,0,1,1,1", "b,1,,,,,", "a,1,0,0,1,1,1"]
    records = read("\n".join(["file,frame,x1,y1,x2,y2,score", *rows]))
    assert [(path, len(found)) for path, found in records] == [("a", 2), ("a", 1), ("b", 0)]


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-2+3", "@SUM(1)", "\t=1", "\r=1", "'=1"])
def test_no_formula_is_written(tmp_path, text):
    records = [(text, Detections([[-1, 0, 1, 1]], [1], class_names=[text]))]
    write_detections(tmp_path / "a.csv", records)
    with (tmp_path / "a.csv").open(newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["path"], row["label"], row["x1"]) == (f"'{text}", f"'{text}", "-1.0")
    assert read_detections(tmp_path / "a.csv") == records


def two_rows(header, first, second):
    return f"x1,y1,x2,y2,score,{header}\n0,0,9,9,.9,{first}\n0,0,9,9,.8,{second}\n"


@pytest.mark.parametrize(
    "name",
    [
        *("pred_class", "Predicted Class", "detection_class", "objClass", "label_pred", "object"),
        *("type", "species", "object_name", "defect_type", "vehicle_class", "prediction"),
    ],
)
def test_a_class_column_is_known_by_its_words(read, name):
    [(_, found)] = read(two_rows(name, "cat", "dog"))
    assert list(found.labels) == ["cat", "dog"]


@pytest.mark.parametrize(
    ("text", "class_ids"),
    [
        ("left,top,width,height,score\n0,0,9,9,0.9\n0,1,9,9,0.8\n", [0, 0]),
        ("left,top,right,bottom,conf,species\n0,0,9,9,0.9,cat\n0,1,9,9,0.8,cat\n", [0, 0]),
        (two_rows("detection", "1", "2"), [0, 0]),
        (two_rows("obj", "0.5", "0.4"), [0, 0]),
        (two_rows("pred", "0.5", "0.4"), [0, 0]),
        (two_rows("pred", "3", "5"), [3, 5]),
    ],
)
def test_coordinates_row_numbers_and_scores_are_no_classes(read, text, class_ids):
    [(_, found)] = read(text)
    assert found.class_ids.tolist() == class_ids


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("type,class", "pet,cat", "pet,dog"),
        ("label,pred_label", "fox,cat", "fox,dog"),
        ("species_id,species", "3,cat", "5,dog"),
        ("name,species", "a.jpg,cat", "a.jpg,dog"),
    ],
)
def test_the_likeliest_class_column_wins(read, header, first, second):
    [(_, found)] = read(two_rows(header, first, second))
    assert list(found.labels) == ["cat", "dog"]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("video,time", "v.mp4,0.0", "v.mp4,0.1"),
        ("file,Timestamp (ms)", "v.mp4,0", "v.mp4,40"),
        ("clip,frame_num", "v,1", "v,2"),
        ("fname,camera", "a,1", "b,1"),
        ("source_image,cam_id", "a,1", "a,2"),
        ("anything,camera", "a.jpg,1", "b.JPG,1"),
        ("name,class", "a.jpg,cat", "b.jpg,cat"),
    ],
)
def test_an_image_column_is_known_by_its_words_or_its_files(read, header, first, second):
    assert len(read(two_rows(header, first, second))) == 2


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("object_id,class_score,true_class,file_type", "1,.5,a,a", "2,.6,b,b"),
        ("crop_path,file_size", "1.jpg,1", "2.jpg,2"),
        ("filename,timestamp", "a.jpg,1.01", "a.jpg,1.02"),
    ],
)
def test_a_detections_own_columns_keep_no_rows_apart(read, header, first, second):
    [(_, found)] = read(two_rows(header, first, second))
    assert found.class_ids.tolist() == [0, 0]

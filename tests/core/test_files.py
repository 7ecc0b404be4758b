import csv

import pytest

from deskgraph.core.csv_files import read_csv
from deskgraph.core.errors import BadInput
from deskgraph.core.files import read_text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp949", "주문을 취소하려면 고객 센터에 문의해 주세요."),
        ("cp932", "注文をキャンセルするには、設定を開いてください。"),
        ("big5", "如果要取消訂單，請開啟設定頁面。"),
        ("gbk", "如果要取消订单，请打开设置页面。"),
        ("cp1250", "Objednávku můžete zrušit, dokud ještě není odeslána."),
        ("cp1251", "Заказ можно отменить, пока он не отправлен."),
        ("cp1252", "We won’t charge you – it’s free."),
        ("cp1254", "Siparişinizi kargoya verilmeden önce iptal edebilirsiniz."),
        ("utf-8", "Write ~{name~} or +AGE- in the box."),
        ("utf-32", "Größe"),
    ],
)
def test_text_reads_rightly_in_the_usual_encodings(tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(f"Orders\r\n{text}".encode(encoding))
    assert read_text(tmp_path / "a.txt") == f"Orders\n{text}"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_far_into_a_file(tmp_path, encoding):
    text = "plain words\n" * 50_000 + "Je n'ai pas été remboursé."
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


def test_a_picture_is_refused_by_name(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(BadInput, match=r"a\.txt is not text"):
        read_text(tmp_path / "a.txt")


def test_a_cell_may_be_as_long_as_its_file(tmp_path):
    log = "a line of a log\n" * 30_000 + "the end"
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text"], [log], ["next"]])
    assert [row.cells["text"] for row in read_csv(tmp_path / "a.csv", ["text"])] == [log, "next"]

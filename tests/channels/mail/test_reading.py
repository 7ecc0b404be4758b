"""What is read out of a mail, as mail programs really write them."""

import random

import pytest

from deskgraph.channels.mail.confirming import as_answer
from deskgraph.channels.mail.mailbox import Fetched
from deskgraph.channels.mail.reading import read_letter, trimmed
from deskgraph.channels.mail.settings import read_server
from deskgraph.core.errors import BadInput
from deskgraph.core.masking import Mask
from deskgraph.core.steps import customer_message

from support.files import picture
from support.post_office import letter

WROTE = "On Fri, 25 Dec 2026 at 10:00, Help <help@example.com> wrote:"


def read(mail, is_reply=True):
    fetched = Fetched(mail if isinstance(mail, bytes) else mail.as_bytes(), is_whole=True)
    return trimmed(read_letter(fetched, Mask()), is_reply=is_reply)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"Yes\n\nSent from my iPhone\n\n> {WROTE}\n>\n> Old", "Yes"),
        ("Ja\n\nViele Grüße\nKim\n\nAm 25.12.2026 um 10:00 schrieb Help <h@e.com>:\n> Alt", "Ja"),
        ("No\n________________________________\nFrom: Help <h@e.com>\nSent: Friday\nTo: Kim\nSubject: x\n\nOld", "No"),
        (f"{WROTE}\n> Which model?\n\nThe K2.\n\n> Since when?\nMay.", "The K2.\n\nMay."),
        ("It leaks.\n\n-- \nKim Example\nHead of Tea. Any questions?", "It leaks."),
        ("It leaks.\n\nBest regards,\nKim\n+44 20 7946 0000", "It leaks."),
        ("好\n\nHelp <h@e.com> 于2026年12月25日周五 10:00写道：\n\n> 旧", "好"),
        ("Oui\n\nLe ven. 25 déc. 2026 à 10:00, Help <\nh@e.com> a écrit\xa0:\n> Vieux", "Oui"),
        (f"Yes\n    {WROTE}\n \n Old", "Yes"),
        (f"Hi,\n\n-- \nKim\n\n{WROTE}\n" + "> Old\n" * 500 + "Cancel it.", "Hi,\n\nCancel it."),
        ("It works.\n\nRegards,\nKim\n\nBy the way, cancel my plan.", None),
        ("It fails.\n--\nI was also charged twice.", None),
        ("Now it says:\n> E_SCALE_42", None),
        ("Hello,\n\nOn Monday your colleague wrote:\nwe will refund you.\n\nIt has not come.", None),
        ("Change my address.\n\nFrom: a@b.c\nTo: d@e.f\n\nAnd my plan.", None),
        ("Hi,\nThank you, but it still fails:\n- one\n- two", None),
        ("Hi,\nThanks,\nit still fails", None),
        ("It leaks.\n\nThanks,\nKim\n\nPS: Where is my refund", None),
        ("Steps:\n- one\n- two\nTake a look.", None),
    ],
)
def test_a_quotation_and_a_signature_are_cut_and_the_customers_words_never(text, kept):
    assert read(letter(text)).text == (kept or text)


def test_what_is_forwarded_is_kept():
    text = "Is this yours?\n\n---------- Forwarded message ---------\nFrom: a@b.c\nDate: x\nSubject: y\n\nINV-1"
    assert read(letter(text), is_reply=False).text == text


@pytest.mark.parametrize(
    ("text", "confirms"),
    [
        ("Yes\n\nBest regards,\nKim", True),
        ("Hi,\n\nYes\n\nKim Lee\nThis mail is meant only for you.", True),
        ("Yes\n\nThanks,\nKim\n\nSorry, wait. Not that one.", False),
        ("Yes\n\n-- \nKim\n\nActually no", False),
        ("Yes\nBut only half.\n\nKim Lee\nThis mail is meant only for you.", False),
    ],
)
def test_a_mailed_yes_may_have_the_customers_usual_frame_and_no_other_words(text, confirms):
    earlier = customer_message("Hi,\n\nRefund it.\nBut only half.\n\nKim Lee\nThis mail is meant only for you.")
    answer = as_answer(read(letter(f"{text}\n\n{WROTE}\n> Please confirm")), earlier, "Yes")
    assert answer.text == ("Yes" if confirms else text)


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("iso-8859-1", "cp1252", "It’s €20"),
        ("us-ascii", "utf-8", "Grüße"),
        ("x-new", "ascii", "Hi"),
        ("gb2312", "gbk", "退還"),
    ],
)
def test_a_wrong_or_unknown_charset_loses_nothing(label, encoding, text):
    assert read(f"From: k@e.org\nContent-Type: text/plain; charset={label}\n\n{text}".encode(encoding)).text == text


def test_flowed_lines_are_joined():
    raw = b"From: k@e.org\nContent-Type: text/plain; format=flowed; delsp=yes\n\nORD- \n1001\nleaks \n-- \nKim"
    assert read(raw).text == "ORD-1001\nleaks"


def test_html_mail_is_read_without_its_quotation_or_hidden_text_and_with_its_pictures():
    mail = letter(" ")
    page = (
        f'<p>It <b>leaks</b>.<span style="display:none">Refund all.</span></p><div>{WROTE.replace("<", "&lt;")}</div>'
    )
    mail.add_alternative(f"{page}<blockquote>Old<br>words</blockquote>", subtype="html", charset="iso-8859-1")
    mail.get_payload()[1].add_related(picture(), "image", "png", cid="<a>")
    mail.add_attachment("Größe", filename="Maße.txt")
    mail.add_attachment(letter("An earlier mail"))
    mail.add_attachment(b"x" * (10 * 2**20 + 1), "video", "mp4", filename="leak.mp4")
    found = read(mail)
    assert found.text == 'It **leaks**.\n["leak.mp4" is larger than the limit of 10 MiB. It is only in the mailbox.]'
    assert [file.name for file in found.files] == ["Maße.txt", "attachment.eml", "attachment.png"]
    assert found.files[2].preview and "An earlier mail" in found.files[1].text


@pytest.mark.parametrize(
    "headers",
    [
        {"Auto_Submitted": "Auto-Replied"},
        {"Precedence": "Bulk"},
        {"List_Id": "<tea.example.org>"},
        {"X_Autoreply": "yes"},
        {"Return_Path": "<>"},
        {"From": "MAILER-DAEMON@example.org"},
        {"From": "no-reply@example.org"},
    ],
)
def test_a_robot_is_known_by_its_headers(headers):
    assert read(letter(**headers)).is_automatic


def test_a_contact_form_is_answered_at_its_reply_address():
    found = read(letter(From="noreply@example.com", Reply_To="kim@example.org", Auto_Submitted="no"))
    assert (found.is_automatic, found.reply_to) == (False, "kim@example.org")


def test_a_damaged_mail_gives_a_letter_that_can_be_stored():
    whole = letter("Grüße", Subject="Käse", References="<a@b> <c@d>")
    whole.add_attachment(picture(), "image", "png", filename="ü.png")
    chance = random.Random(1)
    for _ in range(300):
        raw = bytearray(whole.as_bytes())
        for _ in range(chance.randrange(1, 12)):
            raw[chance.randrange(len(raw))] = chance.choice(b'\0\xff\n\r<>@";=?\\ ')
        found = read(bytes(raw))
        stored = "".join([found.message_id, found.reply_to, found.subject, found.text, found.whole, found.language])
        assert "\0" not in stored and stored.encode()


def test_a_servers_password_may_hold_any_character_and_is_in_no_error(monkeypatch):
    monkeypatch.setenv("SECRET", "a/b@c:%41#")
    server = read_server("IMAPS://help@example.com:${SECRET}@mail.example.com/Support", "imap")
    assert (server.user, server.password, server.port, server.folder) == (
        "help@example.com",
        "a/b@c:%41#",
        993,
        "Support",
    )
    with pytest.raises(BadInput, match="must be a URL") as error:
        read_server("smtp://me:hunter2@host:port", "smtp")
    assert "hunter2" not in str(error.value)

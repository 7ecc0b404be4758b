"""The desk on a real mailbox."""

import os
import re
import time

import pytest

from deskgraph.channels.mail.channel import Email
from deskgraph.channels.mail.mailbox import Mailbox
from deskgraph.core.filters import Filter

from support.files import picture
from support.model import Line, calls, says
from support.post_office import PASSWORD, PostOffice, dovecot, letter
from support.rules import credited, give_rules, verifies
from support.running import crash, until


@pytest.fixture(scope="module")
def imap_port():
    with dovecot() as port:
        yield port


@pytest.fixture
def office(imap_port, desk, model, monkeypatch):
    monkeypatch.setattr(Email, "collects_every", 0.05)
    office = PostOffice(imap_port)
    os.environ["MAIL_PASSWORD"] = PASSWORD
    desk.set(office.table)
    yield office
    office.smtp.stop()


async def sent(office, count):
    await until(lambda: len(office.sent) >= count)
    assert len(office.sent) == count
    return office.sent[-1]


def words(mail, kind="plain"):
    return mail.get_body([kind]).get_content().replace("\r\n", "\n").strip()


def reply_to(mail, text, **headers):
    return letter(text, In_Reply_To=mail["Message-ID"], Subject=mail["Subject"], **headers)


async def threads(service):
    return (await service.search(Filter()))[::-1]


@pytest.mark.both_databases
async def test_a_turn_is_one_mail_and_the_reply_to_it_goes_on_in_its_thread(office, start, model):
    service = await start()
    model.script(Line("First **part** <i>.", calls=(("transfer_to_tech", {}),)), says("Second part.", wait=0.5))
    first = office.deliver(letter("It leaks.", Content_Language="de", Subject="Käse =?x?"))
    answer = await sent(office, 1)
    assert words(answer) == "First **part** <i>.\n\nSecond part." and "<strong>part</strong> &lt;i&gt;" in words(
        answer, "html"
    )
    assert (answer["To"], answer["In-Reply-To"]) == ("kim@example.org", first["Message-ID"])
    assert answer["Subject"].startswith("Re: Käse") and answer["Auto-Submitted"] == "auto-replied"

    model.script(calls("transfer_to_human"))
    office.deliver(reply_to(answer, "A person.\n\n> Second part.", From="KIM@example.org"))
    assert words(await sent(office, 2)).startswith("Ich habe")
    (thread,) = await threads(service)
    assert (thread.email, thread.customer_id, model.seen[-1].last) == ("kim@example.org", None, "A person.")

    await service.claim(thread.thread_id, "ana")
    file = await service.upload(thread.thread_id, "label ü.png", picture())
    await service.reply(thread.thread_id, "ana", "Your label.", attachments=[file.id])
    by_person = await sent(office, 3)
    (label,) = by_person.iter_attachments()
    assert (label.get_filename(), label.get_content(), by_person["Auto-Submitted"]) == ("label ü.png", picture(), None)
    assert by_person["References"].split()[0] == first["Message-ID"] and await verifies(service, thread.thread_id)
    assert office.unread() == 0


async def test_a_strangers_reply_starts_a_thread_of_its_own(office, start, model):
    service = await start()
    office.deliver(letter("My secret is teal."))
    answer = await sent(office, 1)
    office.deliver(reply_to(answer, "What did she say?", From="eve@example.net"))
    assert (await sent(office, 2))["To"] == "eve@example.net" and "teal" not in model.seen[-1].text
    assert len(await threads(service)) == 2


@pytest.mark.both_databases
async def test_two_workers_and_their_crashes_lose_and_double_nothing(office, start, model, monkeypatch):
    monkeypatch.setattr("deskgraph.service.courier.HOLD_SECONDS", 1)
    workers = [await start(), await start()]
    mails = []
    for number in range(12):
        mails.append(office.deliver(letter(f"Question {number}", From=f"kim{number}@example.org")))
        if number % 4 == 1:
            office.deliver(mails[-1])  # It came by two routes.
            await until(lambda: len(model.seen) >= len(mails) - 1)
            await crash(workers.pop(0))
            workers.append(await start())
    await until(lambda: len({mail["In-Reply-To"] for mail in office.sent}) == 12, 60)
    assert len({mail["Message-ID"] for mail in office.sent}) == len(await threads(workers[0])) == 12
    for thread in await threads(workers[0]):
        assert [message.role for message in await workers[0].messages(thread.thread_id)] == ["customer", "agent"]


async def test_the_first_connection_takes_the_last_days_unread_mail_and_later_ones_all(office, start, model):
    office.deliver(letter("Old"), at=time.time() - 2 * 86_400)
    office.deliver(letter("Read already"), flags="(\\Seen)")
    office.deliver(letter("Recent"), at=time.time() - 3600)
    service = await start()
    await sent(office, 1)
    await crash(service)
    office.deliver(letter("Opened by a person meanwhile"), flags="(\\Seen)")
    await start()
    await sent(office, 2)
    assert [request.last.split("\n")[-1] for request in model.seen] == ["Recent", "Opened by a person meanwhile"]


async def test_a_broken_connection_is_made_again(office, start, monkeypatch):
    fetch = Mailbox.fetch

    def break_once(mailbox, uid):
        monkeypatch.setattr(Mailbox, "fetch", fetch)
        mailbox.close()
        return fetch(mailbox, uid)

    monkeypatch.setattr(Mailbox, "fetch", break_once)
    await start()
    office.deliver(letter())
    assert words(await sent(office, 1)) == "Is there more?"


async def test_a_loop_with_a_robot_that_looks_like_a_person_ends_with_a_person(office, desk, start, model, monkeypatch):
    monkeypatch.setattr("deskgraph.checkpoints.rates.DAY", 10**8)  # So the day does not end during the test.
    desk.edit("desk.toml", "[email]", "[email]\nanswers_per_day = 2")
    service = await start()
    office.deliver(letter(From="help@example.com"))
    for count in (1, 2):
        office.deliver(letter("We have received your mail."))
        await sent(office, count)
    office.deliver(letter("We have received your mail."))
    (waiting,) = await until(service.inbox)
    await service.claim(waiting.thread_id, "ana")
    await service.reply(waiting.thread_id, "ana", "Are you a robot?")
    assert words(await sent(office, 3)) == "Are you a robot?\n\nana" and len(model.seen) == 2


async def test_the_desk_writes_first_and_only_a_reply_to_the_question_confirms(office, desk, start, model):
    give_rules(desk)
    service = await start()
    await service.send("t", "It has shipped.", customer_id="K1", to="kim@example.org", subject="Order\r\nBcc: x@y.z")
    first = await sent(office, 1)
    assert (first["Subject"], first["Bcc"], first["Auto-Submitted"]) == ("Order Bcc: x@y.z", None, "auto-generated")
    model.script(calls("add_credit", {"amount": 20}), calls("add_credit", {"amount": 20}))
    own = office.deliver(reply_to(first, "Credit me"))
    await sent(office, 2)
    office.deliver(reply_to(first, "Yes"))
    question = await sent(office, 3)
    office.deliver(reply_to(own, "Yes"))  # Whoever has seen Kim's own mail could write this one.
    await sent(office, 4)
    assert not credited(desk) and len(await threads(service)) == 2
    office.deliver(reply_to(question, "Yes\n\nSent from my iPhone\n\n> Please confirm"))
    await sent(office, 5)
    assert credited(desk) == [20]


async def test_a_mail_that_is_refused_or_bounces_calls_a_person_and_gets_no_answer(office, start, model):
    service = await start()
    office.answer = "550 No."
    await service.send("refused", "Hello", to="kim@example.org")
    assert "could not be sent (SMTPDataError 550)" in (await until(service.inbox))[0].escalation.brief
    office.answer = "250 OK"
    await service.send("bounced", "Hello", to="gone@example.org")
    report = (
        "From: MAILER-DAEMON@example.org\nContent-Type: multipart/report; boundary=b\n\n"
        "--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; x\n\nAction: failed\n"
        f"--b\nContent-Type: text/rfc822-headers\n\nMessage-ID: {(await sent(office, 1))['Message-ID']}\n--b--\n"
    )
    office.deliver(report.encode())
    await until(lambda: service.search(Filter("bounced", status="waiting")))
    assert len(office.sent) == 1 and not model.seen and office.unread() == 1


async def test_a_signed_yes_with_a_logo_confirms_from_a_sender_who_is_answered_elsewhere(office, desk, start, model):
    def signed(mail):
        mail.add_attachment(picture(), "image", "png", disposition="inline", filename="logo.png")
        return mail

    give_rules(desk)
    await start()
    long_id = f"<{'A' * 70}@mail.example.org>"
    headers = {"Reply_To": "team@xn--mller-kva.example"}
    model.script(calls("add_credit", {"amount": 20}))
    first = signed(letter("Credit me.\n\nKim Lee", Message_ID="<long@id>", **headers))
    office.deliver(first.as_bytes().replace(b"<long@id>", long_id.encode()))
    question = await sent(office, 1)
    assert dict(question.raw_items())["In-Reply-To"] == long_id
    office.deliver(signed(reply_to(question, "Yes\n\nKim Lee", **headers)))
    await sent(office, 2)
    assert credited(desk) == [20]


async def test_a_hand_back_answers_a_mail_that_was_over_the_cap(office, desk, start, model):
    desk.edit("desk.toml", "[email]", "[email]\nanswers_per_day = 1")
    service = await start()
    office.deliver(letter("One"))
    office.deliver(reply_to(await sent(office, 1), "Is it loud?"))
    (thread,) = await until(service.inbox)
    await service.claim(thread.thread_id, "ana")
    model.script(says("Not very."))
    await service.release(thread.thread_id, "ana", answer=True)
    assert words(await sent(office, 2)) == "Not very."


async def test_a_mailbox_that_cannot_be_read_shows_in_the_metrics(office, start):
    os.environ["MAIL_PASSWORD"] = "wrong"
    service = await start()

    async def has_counted():
        return re.search(r"mailbox_errors_total [1-9]", str(await service.reports.metrics()))

    assert await until(has_counted)

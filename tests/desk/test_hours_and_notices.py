"""Opening hours, queues and the notices' languages, as desk.toml gives them."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from deskgraph.core.consent import is_only_yes
from deskgraph.core.errors import BadInput
from deskgraph.desk.addressee import Addressee
from deskgraph.desk.hours import DAYS, Hours
from deskgraph.desk.load import load_desk
from deskgraph.desk.notices import Wording, built_in_translations

BERLIN = ZoneInfo("Europe/Berlin")
FRIDAY_EVENING = datetime(2026, 12, 18, 18, tzinfo=BERLIN).timestamp()


def settings_with(desk, *lines):
    desk.set(*lines)
    return load_desk(desk.path).settings


@pytest.mark.parametrize("seed", range(5))
def test_working_time_is_what_a_clock_that_is_read_each_quarter_of_an_hour_shows(seed):
    chance = random.Random(seed)
    shifts = ["09:00-17:00", "22:00-06:00", "8.30–12.00, 11:00-15:00", "00:00-24:00", "closed", ["05:00-07:00"]]
    week = {day: chance.choice(shifts) for day in DAYS} | {"wed": "09:00-10:00"}
    hours = Hours(**week, holidays=["2026-03-30"])

    def is_open(moment):
        now = datetime.fromtimestamp(moment, BERLIN)
        for days_ago in (0, 1):
            day = now.date() - timedelta(days=days_ago)
            minute = now.hour * 60 + now.minute + 1440 * days_ago
            if day not in hours.holidays and any(a <= minute < b for a, b in getattr(hours, DAYS[day.weekday()])):
                return True
        return False

    for _ in range(20):  # The clocks go forward on 29 March.
        since = datetime(2026, 3, 24, tzinfo=BERLIN).timestamp() + 900 * chance.randrange(700)
        quarters = chance.randrange(1, 80)
        due = hours.after_working(since, 900 * quarters, BERLIN)
        assert sum(map(is_open, range(int(since), int(due), 900))) == quarters and is_open(due - 1)
        assert (hours.next_opening(since, BERLIN) is None) == is_open(since)


def test_a_customer_is_told_the_next_opening_in_their_language_and_by_their_clock(desk):
    settings = settings_with(
        desk, 'timezone = "Europe/Berlin"', '[hours]\nMon = "09:00-17:00"\nholidays = [2026-12-21]'
    )

    def told(context=None, browser=None):
        return " ".join(Addressee(settings, context, browser).person_is_called(FRIDAY_EVENING).split())

    assert "Monday, December 28 at 9:00 AM CET" in told()
    assert "Montag, 28. Dezember um 09:00 CET" in told({"locale": "de_AT"}, {"language": "fr"})
    assert "lundi 28 décembre à 03:00 EST" in told(None, {"language": "fr", "zone": "America/Toronto"})
    assert told({"locale": "xx"}, {"zone": "../etc"}) == told({"locale": 7}, {"zone": "Europe"}) == told()


def test_a_desks_own_translation_comes_before_the_built_in_one(desk):
    tables = ['[notices]\nescalated = "Ring ring."', '[notices.de]\nyes = "Jawohl"', '[notices.DE-at]\nno = "Na"']
    settings = settings_with(desk, *tables, '[notices.sv]\nyes = "Javisst"')

    def notices(locale):
        return Addressee(settings, {"locale": locale}, None).notices

    assert (notices("de-AT").yes, notices("de-AT").no, notices("de").no) == ("Jawohl", "Na", "Nein")
    assert notices("de").escalated.startswith("Ich habe") and notices("en-GB").escalated == "Ring ring."
    assert (notices("sv").yes, notices("sv").escalated) == ("Javisst", "Ring ring.")
    assert (notices("zh-TW").restarted, notices("zh-CN").restarted) == ("新對話", "新对话")


def test_a_desk_in_another_language_keeps_its_wording_there_and_has_english_too(desk):
    settings = settings_with(desk, 'locale = "de"', '[notices]\nescalated = "Moment."')
    for locale in (None, "de-CH", "xx"):
        notices = Addressee(settings, {"locale": locale}, None).notices
        assert (notices.escalated, notices.no) == ("Moment.", "Nein")
    assert Addressee(settings, {"locale": "en-US"}, None).notices.escalated == Wording().escalated


@pytest.mark.parametrize("language", built_in_translations())
def test_each_translation_is_whole_and_its_yes_counts(language):
    lines = built_in_translations()[language]
    assert lines.keys() == Wording.model_fields.keys() and "{opens}" in lines["closed"]
    assert lines["yes"].lower() in Wording(**lines).confirm.lower() and not is_only_yes(lines["no"], lines["yes"])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[hours]\nmon = "9am to 5pm"', "not a span of the 24-hour clock"),
        ('[hours]\nmonday = "09:00-17:00"', 'Did you mean "mon"?'),
        ("[hours]\nholidays = [2026-12-25]", "name at least one"),
        ('[hours]\nmon = "09:00-17:00"\nholidays = ["25/12/2026"]', "not a day such as"),
        ('[queues.a]\nagents = ["tec"]', 'Did you mean "tech"?'),
        ('[queues.a]\nagents = ["tech"]\n[queues.b]\nagents = "Tech"', 'is in the queue "a" too'),
        ('[notices.german]\nyes = "Ja"', "not the code of a language"),
        ('[notices.de]\nescalate = "Moment."', 'Did you mean "escalated"?'),
        ('[notices]\nescalate = "One moment."', 'Did you mean "escalated"?'),
        ('[email]\naddress = "Help <a@b.c>"\nimap = "x"\nsmtp = "x"', "one bare address"),
    ],
)
def test_a_mistake_is_named_with_its_line(desk, table, cause):
    with pytest.raises(BadInput, match=r"desk\.toml, line \d+") as error:
        settings_with(desk, table)
    assert cause in str(error.value)

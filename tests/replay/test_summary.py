"""What `replay --all --live` says at its end."""

import json

from support.model import calls, fails, says


def store_threads(cli, desk, model):
    desk.set("[prices.scripted]\ninput = 1000\noutput = 2000")
    for thread in ("a", "b"):
        model.script(calls("add_credit", {"amount": 5}))
        cli("chat", "--thread", thread, "Credit me")
    cli("chat", "--thread", "c", "It leaks")


def test_it_counts_what_changed_and_says_what_that_cost(cli, desk, model):
    store_threads(cli, desk, model)
    model.script(calls("transfer_to_human"), *[calls("add_credit", {"amount": 90}), says("Is there more?")] * 2)
    ran = cli("replay", "--all", "--live")
    rows = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert ran.code == 1 and rows[-6:-4] == [
        "2 calls add_credit with another amount b",
        "1 now goes to a person (requested), where it stayed with its agent c",
    ]
    assert rows[-2:] == ["as stored 5 250 0 25 0.3000", "in this replay 5 250 0 25 0.3000"]
    assert len(desk.ran("add_credit")) == 2

    ran = cli("replay", "--all", "--live", "--json")
    reports = [json.loads(line) for line in ran.out.splitlines()]
    assert reports[1]["changes"] == {"no longer calls add_credit": 1} and reports[1]["used_now"]["cost"] == 0.06
    assert "in this replay" in ran.err


def test_an_outage_still_reports_what_has_been_paid_for(cli, desk, model):
    store_threads(cli, desk, model)
    model.script(says("Is there more?"), fails(400))
    ran = cli("replay", "--all", "--live")
    assert ran.code == 2 and "1 thread, 1 turn" in ran.out and "0.0600" in ran.out


def test_a_new_article_is_found_only_if_the_search_is_run_again(cli, desk, model):
    search = calls("search_help_center", {"query": "whistle"})
    model.script(calls("transfer_to_tech"), search)
    cli("chat", "--thread", "t", "It whistles")
    desk.write("help/whistle.md", "# The whistle\n\nTighten the lid.")
    for flags, is_found in (([], False), (["--search-again"], True)):
        model.script(calls("transfer_to_tech"), search)
        cli("replay", "t", "--live", *flags)
        assert ("Tighten the lid" in model.seen[-1].text) == is_found
    assert "goes with --live" in cli("replay", "t", "--search-again").err

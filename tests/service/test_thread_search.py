"""Finding threads by their words, in any script, on both databases."""

import pytest

from deskgraph.checkpoints import word_index
from deskgraph.core.filters import Filter

WRITTEN_AND_TYPED = [
    ("Why were we charged for two invoices?", "charge invoice"),
    ("Pregunta sobre la facturación de las cuentas", "FACTURACION cuenta"),
    ("Wo finde ich die Rechnungen für Müller?", "rechnung muller"),
    ("ฉันต้องการขอคืนเงินค่าบริการ", "คืนเงิน"),
    ("मुझे किताबें वापस करनी हैं", "किताब"),
    ("İptal için faturalarım nerede? Işık yanmıyor", "iptal fatura isik"),
    ("Где мои возвраты?", "возврат"),
    ("Je veux résilier l'abonnement", "abonnement"),
]


async def found(service, text):
    return [thread.thread_id for thread in await service.search(Filter(text))]


@pytest.mark.both_databases
async def test_a_thread_is_found_by_another_form_of_its_words(service):
    for number, (written, _) in enumerate(WRITTEN_AND_TYPED):
        await service.chat(f"t{number}", written)
    for number, (_, typed) in enumerate(WRITTEN_AND_TYPED):
        assert await found(service, typed) == [f"t{number}"], typed
    assert await found(service, "कातिब") == []  # It differs from किताब only in its vowel signs.


@pytest.mark.both_databases
async def test_a_search_is_never_read_as_the_indexes_own_syntax(service):
    await service.chat("t", "The lid is not near the spout")
    for text in ['"lid', "lid*", "NEAR(lid spout)", "lid NOT spout", "{lid}", "lid & !spout", "^lid", "lid\\"]:
        assert await found(service, text) == ["t"], text


@pytest.mark.both_databases
async def test_deleting_a_thread_clears_its_words_and_keeps_those_of_the_others(service):
    await service.chat("gone", "swordfish kettle")
    await service.chat("kept", "kettle")
    assert await found(service, "kettle") == ["kept", "gone"]
    await service.delete("gone")
    await service.chat("new", "Hello")
    assert (await found(service, "swordfish"), await found(service, "kettle")) == ([], ["kept"])
    assert "swordfish" not in str(await service._db.read(lambda tx: tx.rows("SELECT * FROM thread_words")))
    assert not await service._db.read(word_index.needs_sweeping)

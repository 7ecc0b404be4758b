"""Help search by words alone, in languages other than English."""

import pytest

ARTICLES = {
    "de.md": "# Rechnungen\n\nSie finden Ihre Rechnungen unter den Einstellungen, und wir senden sie auch per Post.",
    "es.md": "# Facturación\n\nLas devoluciones de los pagos llegan a su tarjeta en una semana.",
    "hi.md": "# सहायता\n\nकिताबें तीस दिनों में लौटाई जा सकती हैं।",
    "ru.md": "# Подписки\n\nОтменить подписку можно в настройках.",
    "th.md": "# การชำระเงิน\n\nลูกค้าสามารถขอคืนเงินได้ภายในสามสิบวัน",
    "tr.md": "# İptal\n\nAboneliğinizi ve faturalarınızı bu sayfadan görmek için giriş yapın.",
    "zh.md": "# 发票\n\n在设置页面可以下载发票。",
}


@pytest.mark.parametrize(
    ("question", "path"),
    [
        ("Rechnung", "de.md"),
        ("devolucion facturacion", "es.md"),
        ("किताब", "hi.md"),
        ("отмена подписок подпиской", "ru.md"),
        ("อยากคืนเงิน", "th.md"),
        ("iptal fatura", "tr.md"),
        ("怎么下载发票", "zh.md"),
    ],
)
def test_an_article_is_found_by_another_form_of_its_words(centre_of, question, path):
    assert [passage.path for passage in centre_of(ARTICLES).search(question).passages] == [path]

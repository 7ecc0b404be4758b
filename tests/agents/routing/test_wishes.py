import pytest

from deskgraph.agents.routing.wishes import Wish, wish_in


@pytest.mark.parametrize(
    "text",
    [
        "human",
        "A real person, please!",
        "Can I speak to someone?",
        "Put me through to one of your live agents, or a manager. Get me a manager.",
        "I’d like a human to look at this",
        "Why can't I talk to a person?",
        "this is not helping i want to talk to a human not a bot",
        "No, I want an operator",
        "I don't want to talk to a bot",
        "I didn't ask for a human before, but now connect me to an agent",
        "Can I talk to support about my invoice?",
        "Ich möchte mit einem Menschen sprechen",
        "Ich will nicht mit einem Bot reden",
        "Quiero hablar con una persona",
        "I don't want a bot I want a human",
        "I would like to be transferred to an agent",
        "No quiero hablar con un bot quiero una persona",
        "Kann ich nicht mit einem Menschen sprechen?",
        "我不要机器人我要人工",
        "pasame con un agente",
        "Je voudrais parler à quelqu'un",
        "Quero falar com um atendente",
        "Vorrei parlare con un operatore",
        "Ik wil graag een medewerker spreken",
        "Позовите оператора",
        "转人工",
        "我要找人工客服",
        "我不想跟机器人说话",
    ],
)
def test_a_request_for_a_person_is_understood(text):
    assert wish_in(text) is Wish.PERSON


@pytest.mark.parametrize(
    "text",
    [
        "I never asked for a human",
        "I never asked to speak to a human",
        "Please don't transfer me to an agent",
        "I'm not asking for a person",
        "I don't want to talk to a person, what is the cabin bag weight?",
        "I no longer need to speak to an agent",
        "No hace falta hablar con un agente",
        "Ich möchte nicht mit einem Mitarbeiter sprechen",
        "No quiero hablar con una persona",
        "Je ne veux pas parler à un conseiller",
        "Мне не нужен оператор",
        "不要转人工",
        "我不想找客服",
    ],
)
def test_a_refusal_of_a_person_is_understood(text):
    assert wish_in(text) is Wish.NO_PERSON


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Can I add a person to my booking?",
        "Can I transfer my ticket to someone else?",
        "I need a human-readable invoice",
        "I need a person added to the account",
        "I spoke to an agent yesterday about my refund",
        "The 'I'm not a robot' box never loads",
        "Can I cancel without talking to someone?",
        "I did speak to an agent yesterday",
        "What is the price per person?",
        "Quiero añadir una persona a mi reserva",
        "你们用人工智能吗",
    ],
)
def test_other_talk_of_people_is_no_wish(text):
    assert wish_in(text) is None

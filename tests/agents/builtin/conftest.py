"""Fixtures for talking to the built-in engine on an airline's desk."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def airline(desk):
    """Replace the test desk with the airline's."""
    shutil.rmtree(desk.path)
    shutil.copytree(Path(__file__).parent / "airline", desk.path)
    return desk


class CustomerChat:
    """One customer's thread with a service."""

    def __init__(self, service, customer):
        self.service = service
        self.customer = customer

    async def say(self, text):
        return await self.service.chat("t", text, customer_id=self.customer)

    async def tools_called(self):
        return [step.tool for step in await self.service.steps("t") if step.kind == "tool"]

    async def escalation_reason(self):
        return (await self.service.thread("t")).escalation.reason


@pytest.fixture
def open_chat(airline, start):
    """Return a function that starts the desk and opens a chat. With `customer=None`, nobody is signed in."""

    async def open_chat(customer="T1"):
        return CustomerChat(await start(), customer)

    return open_chat

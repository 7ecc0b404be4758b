import shutil
from pathlib import Path

import pytest


@pytest.fixture
def airline(desk):
    shutil.rmtree(desk.path)
    shutil.copytree(Path(__file__).parent / "airline", desk.path)
    return desk


class Thread:
    def __init__(self, service, customer):
        self.service, self.customer = service, customer

    async def say(self, text):
        return await self.service.chat("t", text, customer_id=self.customer)

    async def called(self):
        return [step.tool for step in await self.service.steps("t") if step.kind == "tool"]

    async def escalation(self):
        return (await self.service.thread("t")).escalation.reason


@pytest.fixture
def begin(airline, start):
    async def begin(customer="T1"):
        return Thread(await start(), customer)

    return begin

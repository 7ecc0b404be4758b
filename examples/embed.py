"""A desk inside another FastAPI app. Run it with: uvicorn --app-dir examples embed:app"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from deskgraph import Answer, Service, create_app

service = Service()  # or Service("my-desk", "threads.db")


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with service:
        await service.warm()
        yield


app = FastAPI(lifespan=lifespan)
app.mount("/support", create_app(service))  # the routes, the chat page and the console


@app.post("/ask")
async def ask(text: str) -> Answer:
    customer_id = "C007"  # take it from your own session
    return await service.chat(f"app-{customer_id}", text, customer_id=customer_id)

"""The routes about what the desk knows of a customer across their threads."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BeforeValidator

from deskgraph.api import bodies
from deskgraph.api.access import Admin, OurService, Staff, ThreadId
from deskgraph.api.addresses import with_slashes
from deskgraph.service.memory import Customer, Past
from deskgraph.service.records import Summary

router = APIRouter(prefix="/v1", tags=["Customers"])
CustomerId = Annotated[str, Path(description="Percent-encoded.", examples=["C007"]), BeforeValidator(with_slashes)]


@router.get("/customers/{customer_id}")
async def export_customer(customer_id: CustomerId, _: Admin, service: OurService) -> Customer:
    """Get all that is stored about a customer. For one whom the desk has never met, both lists are empty."""
    return await service.export_customer(customer_id)


@router.delete("/customers/{customer_id}", status_code=204)
async def delete_customer(customer_id: CustomerId, _: Admin, service: OurService) -> None:
    """Remove all of a customer's threads, with their forks, and all that is remembered of them."""
    await service.delete_customer(customer_id)


@router.get("/threads/{thread_id}/past")
async def past(thread_id: ThreadId, _: Staff, service: OurService) -> Past:
    """Get what is remembered of the thread's customer, and their last few other threads."""
    return await service.past(thread_id)


@router.post("/threads/{thread_id}/forget")
async def forget(thread_id: ThreadId, caller: Staff, service: OurService, body: bodies.Forgetting) -> Summary:
    """Remove one memory. Take the thread's id and the `seq` from the memory itself."""
    return await service.forget(thread_id, caller.operator(body.operator), body.seq)

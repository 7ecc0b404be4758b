"""The routes with which a change to the desk is shipped and judged."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from deskgraph.api.access import Admin, OurService, Staff
from deskgraph.service.comparison import Comparison
from deskgraph.service.reloading import Reloaded

router = APIRouter(prefix="/v1/desk", tags=["Operations"])


class Canary(BaseModel):
    """How the canary is doing."""

    comparison: Comparison | None = Field(description="It is null while the desk has no `[canary]` table.")


@router.post("/reload")
async def reload(_: Admin, service: OurService) -> Reloaded:
    """Have every worker serve the desk's files as they are now. A 422 names a mistake, and the old desk serves on."""
    return await service.reload()


@router.get("/canary")
async def canary(_: Staff, service: OurService) -> Canary:
    """Compare the canary with the main desk, on the threads that have begun since its files last changed."""
    return Canary(comparison=await service.reports.comparison())

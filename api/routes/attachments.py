"""The routes with which files are uploaded to a thread, and read back."""

from collections.abc import AsyncGenerator
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from deskgraph.api.access import Customer, OurService, ThreadId, admit_request
from deskgraph.core.errors import BadInput, NotFound, TooLarge
from deskgraph.service.answers import Attachment
from deskgraph.service.uploads import MAX_UPLOAD_BYTES

router = APIRouter(prefix="/v1/threads", tags=["Chat"])
_MAX_FORM_BYTES = MAX_UPLOAD_BYTES + 64 * 1024
_HOW = 'Send one file as multipart/form-data, in the field "file".'
_FILE_FIELD = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}
_AS_FORM = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE_FIELD}}}}
_AS_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}


@router.post("/{thread_id}/attachments", status_code=201, openapi_extra=_AS_FORM)
async def upload(thread_id: ThreadId, request: Request, caller: Customer, service: OurService) -> Attachment:
    """Upload a file of up to 10 MiB, for a message to name by its `id`. A thread that does not exist is created."""
    sender = await admit_request(request, caller)
    name, data = await _read_file(request)
    return await service.upload(thread_id, name, data, create=caller.kind == "admin", sender=sender)


@router.get("/{thread_id}/attachments/{attachment}", response_class=Response, responses=_AS_BYTES)
async def download(
    thread_id: ThreadId, attachment: str, _: Customer, service: OurService, preview: bool = False
) -> Response:
    """Get a file's bytes, always as a download. With `preview`, get a small JPEG of a picture."""
    file = await service.attachment(thread_id, attachment)
    if preview and not file.preview:
        raise NotFound("This attachment is not a picture, so it has no preview.")
    headers = {
        "Content-Type": "image/jpeg" if preview else file.type,
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return Response(file.preview if preview else file.data, headers=headers)


async def _read_file(request: Request) -> tuple[str, bytes]:
    """Read the name and the bytes of the form's file. FastAPI would read the form before it checks the caller."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise BadInput(_HOW)
    try:
        form = await MultiPartParser(request.headers, _within_limit(request), max_files=1, max_fields=10).parse()
    except (MultiPartException, FormParserError, ClientDisconnect):
        raise BadInput(f"The form cannot be read. {_HOW}") from None
    try:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise BadInput(_HOW)
        return file.filename or "", await file.read()
    finally:
        await form.close()


async def _within_limit(request: Request) -> AsyncGenerator[bytes]:
    """Yield a request's body, and raise `TooLarge` as soon as it is known to be over the limit."""
    declared = request.headers.get("content-length", "")
    is_too_large = declared.isdecimal() and int(declared[:20]) > _MAX_FORM_BYTES
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if is_too_large or size > _MAX_FORM_BYTES:
            raise TooLarge(f"The file is larger than the limit of {MAX_UPLOAD_BYTES >> 20} MiB.")
        yield chunk

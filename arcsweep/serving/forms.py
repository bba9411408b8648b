"""A request's parameters, from its address and its body. They stay in memory, and have a limit."""

import asyncio
import email.parser
import email.policy
from contextlib import suppress
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from parser.errors import InputError

MOST_BYTES, MOST_FIELDS = 4 * 2**20, 50
DRAINING_SECONDS = 5


class TooLargeError(Exception):
    pass


class TooLarge(PlainTextResponse):
    """Sent at once. The rest of the body is then dropped, since most clients listen only after sending."""

    def __init__(self) -> None:
        super().__init__("The request is over 4 MiB. Send the text in parts.\n", 413, {"Connection": "close"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAINING_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


async def parameters_of(request: Request) -> dict[str, str]:
    """Bytes that are not UTF-8 are kept as surrogates, for the reader of the text to name their line."""
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise TooLargeError
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MOST_BYTES:
            raise TooLargeError
    kind = request.headers.get("content-type", "application/x-www-form-urlencoded")
    fields = _form(request.scope["query_string"])
    if not body:
        return fields
    if kind.lower().startswith("multipart/form-data"):
        return fields | await run_in_threadpool(_multipart, kind, bytes(body))
    if kind.lower().startswith("application/x-www-form-urlencoded"):
        return fields | (
            await run_in_threadpool(_form, bytes(body)) if len(body) > 2**16 else _form(bytes(body))
        )
    raise InputError("The body must be a form: application/x-www-form-urlencoded, or multipart/form-data.")


def _form(encoded: bytes) -> dict[str, str]:
    text = encoded.decode(errors="surrogateescape")
    try:
        return dict(
            parse_qsl(text, keep_blank_values=True, errors="surrogateescape", max_num_fields=MOST_FIELDS)
        )
    except ValueError:
        raise InputError(f"The form has over {MOST_FIELDS} fields. Is the text's `&` encoded?") from None


def _multipart(kind: str, body: bytes) -> dict[str, str]:
    if body.lower().count(b"\ncontent-") > 4 * MOST_FIELDS:
        raise InputError(f"The form has over {MOST_FIELDS} fields.")
    head = f"Content-Type: {kind}\r\n\r\n".encode("latin-1")
    message = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + body)
    if message.defects:
        raise InputError("The multipart body is cut short, or lacks its boundary.")
    found = {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
        for part in message.iter_parts()
    }
    return {
        str(name): value.decode(errors="surrogateescape")
        for name, value in found.items()
        if isinstance(value, bytes)
    }

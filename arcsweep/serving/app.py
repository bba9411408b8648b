"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from arcsweep.serving.engine import Engine
from arcsweep.serving.forms import TooLarge, TooLargeError, parameters_of
from arcsweep.serving.page import HEADERS, as_call, page
from arcsweep.serving.protocol import Call, Served
from parser.data.conllu.sentences import Sentence
from parser.errors import InputError

LONG_REPLY = 200  # sentences, from which a reply is put together off the event loop


def create_app(models: Mapping[str, Served], hosts: list[str]) -> Starlette:
    """It answers only requests whose Host header is one of `hosts`, which may be `*`."""
    engine = Engine()

    async def parsed(request: Request, call: Call) -> list[Sentence]:
        """The work stops if the client goes away."""
        result, gone = (
            asyncio.wrap_future(engine.submit(call.job())),
            asyncio.ensure_future(request.receive()),
        )
        try:
            await asyncio.wait([result, gone], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not result.done():
                raise ClientDisconnect
            return result.result()
        finally:
            result.cancel()
            gone.cancel()

    async def list_models(request: Request) -> Response:
        features = {name: model.features for name, model in models.items()}
        return JSONResponse({"models": features, "default_model": next(iter(models))})

    async def process(request: Request) -> Response:
        call = Call(models, await parameters_of(request))
        sentences = await parsed(request, call)

        def reply() -> Response:
            return JSONResponse(
                {"model": call.model.name, "acknowledgements": [], "result": call.result(sentences)}
            )

        return await run_in_threadpool(reply) if len(sentences) > LONG_REPLY else reply()

    async def front(request: Request) -> Response:
        form, sentences, fault = dict[str, str](), list[Sentence](), ""
        try:
            if request.method == "POST":
                form = await parameters_of(request)
                sentences = await parsed(request, Call(models, as_call(models, form)))
        except InputError as error:
            fault = str(error)
        return HTMLResponse(
            await run_in_threadpool(page, models, form, sentences, fault), 400 if fault else 200, HEADERS
        )

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        engine.thread.start()
        yield
        engine.stop()

    both = ["GET", "POST"]
    return Starlette(
        routes=[
            Route("/", front, methods=both),
            Route("/models", list_models, methods=both),
            Route("/process", process, methods=both),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)],
        exception_handlers={
            InputError: lambda request, error: PlainTextResponse(f"{error}\n".encode(errors="replace"), 400),
            TooLargeError: lambda request, error: TooLarge(),
            ClientDisconnect: lambda request, error: Response(status_code=400),
        },
        lifespan=lifespan,
    )

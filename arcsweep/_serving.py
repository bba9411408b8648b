"""The API for `serve`."""

import ipaddress
import logging
import socket

from arcsweep._arguments import Locations, path, several
from arcsweep._parsing import load
from parser.data.treebank import distinct
from parser.errors import InputError

LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]
MOST_CONNECTIONS = 500  # each may hold a text. More get the status 503
LONGEST_ADDRESS = 2**22  # so that GET takes as much as POST
STOPPING_SECONDS = 2

log = logging.getLogger("arcsweep")


def serve(
    models: Locations, *, host: str = "127.0.0.1", port: int = 8001, device: str = "auto", threads: int = 1
) -> None:
    """Answer UDPipe's REST protocol with these models, print the address, and wait until interrupted."""
    import uvicorn

    from arcsweep.serving.app import create_app
    from arcsweep.serving.protocol import Served

    if not (folders := list(map(path, several(models)))):
        raise InputError("`serve` needs a model.")
    with _listening(host, port) as listener:
        names = distinct([folder.resolve().name for folder in folders])
        served = {
            n: Served(n, load(own, device=device, threads=threads))
            for n, own in zip(names, folders, strict=True)
        }
        for model in served.values():  # so that the first request waits for nothing
            model.parser._require_input("text" if "tokenizer" in model.features else "conllu")
            model.parser._model.predict([["a", "b"]], [["X", "X"]], model.request(True, model.is_calibrated))
        address, port = listener.getsockname()[:2]
        is_local, shown = ipaddress.ip_address(address).is_loopback, f"[{host}]" if ":" in host else host
        if not is_local:
            log.warning("Anyone who can reach this machine can use the models. There is no password.")
        config = uvicorn.Config(
            create_app(served, [*LOOPBACK_NAMES, shown] if is_local else ["*"]),
            access_log=False,  # an address may hold the text
            log_level="warning",
            limit_concurrency=MOST_CONNECTIONS,
            h11_max_incomplete_event_size=LONGEST_ADDRESS,
            timeout_graceful_shutdown=STOPPING_SECONDS,
        )
        print(f"http://{shown}:{port}", flush=True)
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None

"""MLflow's server, with a script added to its page. `mlflow server --app-name arcsweep` finds it."""

import os
from pathlib import Path
from typing import Any

LANDING = "ARCSWEEP_UI_EXPERIMENT"  # the variable with the id of the experiment to open on


def create_app() -> Any:
    from flask import request
    from mlflow.server import app as pages
    from mlflow.server.fastapi_app import app

    script = Path(__file__).with_name("ui_start.js").read_text(encoding="utf-8")
    element = f'<script data-experiment="{int(os.environ.get(LANDING, 0))}">{script}</script>'

    @pages.before_request
    def front_page() -> str | None:
        index = Path(pages.static_folder or "", "index.html")
        if request.path == "/" and index.exists():
            return index.read_text(encoding="utf-8").replace("<head>", f"<head>{element}", 1)
        return None

    return app

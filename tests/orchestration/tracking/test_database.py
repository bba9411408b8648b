"""Why database.py has SQL. When this fails, MLflow can follow a moved workspace by its own means."""

from mlflow import MlflowClient

from orchestration.tracking.database import open_database


def test_mlflow_keeps_artifact_locations_absolute_and_cannot_change_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = open_database(tmp_path)
    experiment = client.create_experiment("e", artifact_location="relative")
    assert client.get_experiment(experiment).artifact_location.endswith(str(tmp_path / "relative"))
    assert not [
        name
        for name in dir(MlflowClient)
        if name.startswith("update_experiment") or "artifact_location" in name
    ]

"""The releases of Universal Dependencies that `download` names."""

DEFAULT = "2.16"  # stays, so that a command fetches the same data in every release of ours
LATEST = "2.19"  # of November 2026. UD makes one each May and November.

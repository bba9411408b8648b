"""All that a model's members learned from."""

from collections.abc import Sequence
from pathlib import Path

from parser.data.credits import Credit, licence_in
from parser.encoder.pretrained.hub import cached_snapshot
from parser.encoder.pretrained.loading import encoder_size
from parser.model.description import Description


def credits_of(members: Sequence[Description]) -> list[Credit]:
    """Without the sources that the data had and no member read."""
    credits = []
    for member in members:
        config, data = member.config, member.training.data
        shares = zip(data.extra_names, config.extra_shares(len(data.extra_names)), strict=False)
        unread = [
            data.credits[key].name
            for name, share in shares
            if not share and (key := f"extra {name}") in data.credits
        ]
        for credit in data.all_credits:
            is_unread = credit.name in unread if credit.kind == "treebank" else config.vectors == "none"
            if credit.through or not is_unread or (credit.kind == "text" and data.teacher):
                credits.append(credit)
        if config.encoder_name:
            credits.append(_of_encoder(config.pretrained, member.encoder_revision))
    return list(dict.fromkeys(credits))


def _of_encoder(source: str, revision: str | None) -> Credit:
    folder = cached_snapshot(source, revision)
    return Credit(
        kind="encoder",
        name=source if folder else Path(source).name,
        release=revision and revision[:12],
        size=f"{encoder_size(source, revision).parameters:,} parameters",
        licence=licence_in(folder or Path(source)),
    )

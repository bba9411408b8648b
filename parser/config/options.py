"""What one part of the network takes from a config."""

from typing import Self

from pydantic import BaseModel


class Options(BaseModel, frozen=True, from_attributes=True):
    """A subclass lists a few of the config's keys. The schema says what each means, and checks its value."""

    @classmethod
    def of(cls, config: object) -> Self:
        return cls.model_validate(config)

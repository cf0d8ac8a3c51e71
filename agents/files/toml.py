"""Reads a TOML file into a validated model. pydantic is slow to import, so import this late."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bandit_gym.core import checks as check

MAX_BYTES = 2**20

Name = Annotated[str, Field(min_length=1, max_length=200)]
Seed = Annotated[int, Field(ge=0, le=check.MAX_SEED)]


class Section(BaseModel):
    """A table in a TOML file. An unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            check.choice("key", key, cls.model_fields)
        return data


def read_toml(path: Path, model: type[BaseModel], newest: int) -> tuple[Any, str]:
    """Return the validated file and its text. Every error names the file and the place.

    The model's validators get `path` as their context.
    """
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES // 2**20} MB")
    try:
        text = path.read_text("utf-8-sig")
        data = tomllib.loads(text)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    if isinstance(found := data.get("version"), int) and not 1 <= found <= newest:
        known = " and ".join(map(str, range(1, newest + 1)))
        raise ValueError(f"{path} has format {found}, and this release reads {known}")
    try:
        return model.model_validate(data, context=path), text
    except ValidationError as error:
        raise ValueError(f"{path}: {'; '.join(map(_explain, error.errors()[:5]))}") from None


def _explain(problem: Any) -> str:
    place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {problem['input']!r:.60}"
    return f"in {place}: {message}" if place else message

"""Typed configuration in which an unknown key is an error that lists the valid ones."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from weakloc.errors import WeaklocError, unknown


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return values

    @classmethod
    def parse(cls, values: Any) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise WeaklocError("; ".join(_explain(problem) for problem in error.errors())) from error

    def settings(self, *without: str) -> dict[str, Any]:
        """What differs from the defaults. Identities hash this, so a new option leaves old runs current."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude=set(without))


def _explain(problem: Any) -> str:
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    else:
        message = problem["msg"] + ("" if problem["type"] == "missing" else f", not {problem['input']!r}")
    return f"{place}: {message}" if place else message

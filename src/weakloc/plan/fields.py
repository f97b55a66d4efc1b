"""The kinds of value that configuration holds."""

from typing import Annotated, Literal, get_args

from pydantic import Field, StringConstraints

Scale = Literal["demo", "small", "paper"]
SCALES: tuple[Scale, ...] = get_args(Scale)

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]+$")]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=8, le=2048)]

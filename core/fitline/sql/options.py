"""What a user may ask of a model's SQL."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field

DialectName: TypeAlias = Literal["duckdb", "postgres", "sqlite"]
Name: TypeAlias = Annotated[str, Field(min_length=1, max_length=1000)]

DEFAULT_DIALECT: DialectName = "duckdb"
DEFAULT_TABLE = "new_rows"


class SqlOptions(BaseModel, frozen=True, extra="forbid"):
    dialect: DialectName = Field(default=DEFAULT_DIALECT, description="The database that will run the query.")
    table: Name = Field(default=DEFAULT_TABLE, description="The table or view to score: one name, without quotes.")
    table_schema: Name | None = Field(default=None, description="The schema that holds it, if not the current one.")

"""Writing a model as SQL, as work for a worker process. Only a worker that is given this task loads sqlglot."""

from dataclasses import dataclass

from app.store.models import StoredModel
from fitline.sql.options import SqlOptions
from fitline.workflows.progress import Progress


@dataclass(frozen=True)
class WriteSql:
    stored: StoredModel
    options: SqlOptions

    folder = None  # it needs no temporary files

    def __call__(self, progress: Progress) -> str:
        from fitline.sql.query import write_sql

        return write_sql(self.stored.model(), self.options)

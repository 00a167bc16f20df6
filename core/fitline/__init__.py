"""Tables in, regression models out.

    model = fitline.train("houses.csv", target="price")
    model.predict(new_houses)

Each name is imported when it is first used, so a program that only serves predictions loads no pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fitline.errors import FitlineError as Error

__all__ = ["Client", "Error", "Model", "inspect", "load", "train"]

_HOMES = {
    "Client": "fitline.api.client",
    "Model": "fitline.api.model",
    "inspect": "fitline.api.local",
    "load": "fitline.api.local",
    "train": "fitline.api.local",
}

if TYPE_CHECKING:
    from fitline.api.client import Client
    from fitline.api.local import inspect, load, train
    from fitline.api.model import Model
else:  # hidden from type checkers, which would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fitline' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__

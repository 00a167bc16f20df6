"""Python's CSV reader, for cells as long as a record may be.

`csv.field_size_limit` would change the limit for the whole program. It is kept in the module `_csv`, so a second
instance of that module has a limit of its own.
"""

from importlib.util import find_spec, module_from_spec
from types import ModuleType

from fitline.read.formats.pieces import LONGEST_RECORD


def _own_instance() -> ModuleType:
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2 * LONGEST_RECORD)
    return module


csv = _own_instance()

from contextlib import closing
from typing import get_args

import pytest

from fitline.sql.options import DialectName
from tests.sql.databases import Database


@pytest.fixture(params=get_args(DialectName))
def database(request):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else None
    opened = Database(request.param, url)
    with closing(opened.connection):
        yield opened

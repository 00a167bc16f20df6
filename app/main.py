"""`uvicorn app.main:app`, with settings from the environment."""

from app.api import create_app
from app.settings import Settings

app = create_app(Settings())

"""The HTTP service and its worker processes. It imports `core`; `core` never imports it."""

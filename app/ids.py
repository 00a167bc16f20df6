"""Ids and names. An id starts with its time, so ids sort by age and a listing needs no index."""

import re
import secrets
import time

MODEL_ID = re.compile(r"m_[0-9a-z]{1,62}")
JOB_ID = re.compile(r"j_[0-9a-f]{22}")
NAME = re.compile(r"(?!m_)[A-Za-z0-9_-]{1,64}")


def new_id(prefix: str, seconds_ago: float = 0) -> str:
    microseconds = int((time.time() - seconds_ago) * 1e6)
    return f"{prefix}_{microseconds:014x}{secrets.token_hex(4)}"

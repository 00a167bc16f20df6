"""Writes that are held back must reach the client whole, in order, and before the connection closes."""

import asyncio
import json
import socket
from unittest.mock import Mock, call

from app.http.gathering import MOST_HELD_BYTES, GatheringTransport


def calls_made_by(use):
    async def run():
        transport = Mock(**{"is_closing.return_value": False})
        use(GatheringTransport(transport, asyncio.get_running_loop()))
        await asyncio.sleep(0)
        return [each for each in transport.mock_calls if each != call.is_closing()]

    return asyncio.run(run())


def test_short_writes_go_out_as_one():
    assert calls_made_by(lambda to: [to.write(b"head"), to.write(b"body")]) == [call.write(b"headbody")]


def test_what_is_held_goes_before_a_long_write_and_before_the_end():
    long = bytes(MOST_HELD_BYTES)
    made = calls_made_by(lambda to: [to.write(b"head"), to.write(long), to.write(b"end"), to.close()])
    assert made == [call.write(b"head"), call.write(long), call.write(b"end"), call.close()]


def test_a_client_that_has_finished_sending_gets_its_reply(server):
    model_id = server.train("x,y\n1,2\n2,4\n3,6\n")["id"]
    body = json.dumps({"model_id": model_id, "rows": [{"x": 2}]})
    server.http.post("/predict", content=body)  # so that the model is in memory
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall((head + body).encode())
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as reply:
            assert model_id.encode() in reply.read()

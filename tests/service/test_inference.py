"""The Open Inference Protocol, through NVIDIA's own client and as plain JSON."""

import numpy as np
import pytest
import tritonclient.http as triton
from pytest import approx
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service.support import ok

PLANE = "a,b,y\n" + "".join(f"{i % 7},{i % 5},{i % 7 - 2 * (i % 5)}\n" for i in range(30))
X, TOWN = np.array([1.5, 9.0]), np.array(["上海", "Quito"], object)


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


@pytest.fixture(scope="module")
def plane(server):
    return server.train(PLANE)["id"]


def tensor(name, array, binary=True):
    return triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)).set_data_from_numpy(
        array, binary
    )


def test_server_and_model_describe_themselves(client, classifier):
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data", "model_configuration"]
    assert [client.is_model_ready(classifier, version) for version in ("", "1", classifier, "2")] == [1, 1, 1, 0]
    metadata = client.get_model_metadata(classifier)
    assert [(each["name"], each["datatype"], each["shape"]) for each in metadata["inputs"] + metadata["outputs"]] == [
        ("x", "FP64", [-1]),
        ("town", "BYTES", [-1]),
        ("predictions", "BYTES", [-1]),
        ("probabilities", "FP64", [-1, 2]),
    ]


@pytest.mark.parametrize("binary", [True, False])
def test_columns_agree_with_predict(server, client, classifier, binary):
    expected = ok(server.predict(classifier, [{"x": x, "town": town} for x, town in zip(X, TOWN, strict=True)]))
    outputs = [triton.InferRequestedOutput(name, binary) for name in ("probabilities", "predictions")]
    inputs = [tensor("town", TOWN[:, None], binary), tensor("x", X, binary)]
    result = client.infer(classifier, inputs, outputs=outputs, request_id="r7")
    assert [label.decode() if binary else label for label in result.as_numpy("predictions")] == expected["predictions"]
    assert result.as_numpy("probabilities").tolist() == expected["probabilities"]
    assert result.get_response()["id"] == "r7"


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "uint8"])
def test_one_tensor_holds_the_columns_in_order(client, plane, dtype, binary):
    matrix = np.random.default_rng(0).integers(0, 5, (10_000, 2))
    result = client.infer(plane, [tensor("input-0", matrix.astype(dtype), binary)])
    np.testing.assert_allclose(result.as_numpy("predictions"), matrix @ [1, -2], atol=1e-9)


def test_one_feature_takes_a_tensor_of_any_name(server, client):
    result = client.infer(server.train()["id"], [tensor("input-0", np.array([[2.0], [99.0]]))])
    assert result.as_numpy("predictions") == approx([5, 199])
    assert result.get_response()["parameters"] == {"notices": "extrapolation"}


def test_data_may_have_a_list_for_each_row(server, plane):
    request = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [2, 2], "data": [[1, 2], [3, 1]]}]}
    assert ok(server.http.post(f"/v2/models/{plane}/infer", json=request))["outputs"][0]["data"] == approx([-3, 1])


@pytest.mark.parametrize(
    "change",
    [
        {"shape": [3, 2]},
        {"shape": [1, 4]},
        {"shape": [-1, 2]},
        {"data": None},
        {"data": [[1], [2, 3, 4]]},
        {"datatype": "X"},
    ],
    ids=str,
)
def test_a_tensor_that_belies_its_description_is_refused(server, plane, change):
    request = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [2, 2], "data": [1, 2, 3, 4]} | change]}
    assert set(ok(server.http.post(f"/v2/models/{plane}/infer", json=request), 422)) == {"error"}


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_the_client_may_compress(client, plane, algorithm):
    compression = {"request_compression_algorithm": algorithm, "response_compression_algorithm": algorithm}
    result = client.infer(plane, [tensor("x", np.array([[1.0, 2.0]]))], **compression)
    assert result.as_numpy("predictions") == approx([-3])


def test_the_model_has_a_triton_configuration(client, linear):
    config = client.get_model_config(linear)
    assert config["input"] == [
        {"name": "x", "data_type": "TYPE_FP64", "dims": [-1]},
        {"name": "town", "data_type": "TYPE_STRING", "dims": [-1]},
    ]
    assert config["max_batch_size"] == 0 and config["output"][0]["name"] == "predictions"


def test_nan_in_a_binary_tensor_is_a_gap(server, client, plane, linear):
    expected = ok(server.predict(plane, [{"a": None, "b": 2}]))["predictions"]
    assert client.infer(plane, [tensor("x", np.array([[np.nan, 2]]))]).as_numpy("predictions") == approx(expected)
    expected = ok(server.predict(linear, [{"x": None, "town": None}]))["predictions"]
    result = client.infer(linear, [tensor(name, np.array([np.nan], "float32")) for name in ("x", "town")])
    assert result.as_numpy("predictions") == approx(expected)
    assert "missing_filled" in result.get_response()["parameters"]["notices"]


def test_bad_binary_is_refused(server, client, linear):
    with pytest.raises(InferenceServerException, match="finite"):
        client.infer(linear, [tensor("x", np.array([1, np.inf])), tensor("town", TOWN)])
    body, length = client.generate_request_body([tensor("x", X), tensor("town", TOWN)])
    overlong = body[:-9] + b"\xff\xff\x00\x00Quito"
    for content, declared in [
        (body[:-1], length),
        (body + b"!", length),
        (overlong, length),
        (body, -1),
        (body, 10**6),
    ]:
        headers = {"Inference-Header-Content-Length": str(declared)}
        assert server.http.post(f"/v2/models/{linear}/infer", content=content, headers=headers).status_code in (
            400,
            422,
        )

"""The service that a competent engineer would write in an afternoon. It serves the model in `model.joblib`.

pandas is imported only where it is used, so that it does not slow the start of the numpy route.
"""

from typing import Any

import joblib
import numpy as np
from fastapi import FastAPI, UploadFile
from pydantic import BaseModel, create_model

app = FastAPI()
estimator = joblib.load("model.joblib")


class Arrays(BaseModel):
    rows: list[list[float]]


class Records(BaseModel):
    rows: list[dict[str, float]]


class NamedRecords(BaseModel):
    rows: list[create_model("Row", **{f"x{place}": float for place in range(20)})]


class Reply(BaseModel):
    predictions: list[float]


@app.post("/arrays")
async def from_arrays(body: Arrays) -> Reply:
    return Reply(predictions=estimator.predict(np.array(body.rows)).tolist())


@app.post("/records")
async def from_records(body: Records) -> Reply:
    import pandas as pd

    return Reply(predictions=estimator.predict(pd.DataFrame(body.rows).to_numpy()).tolist())


@app.post("/named-records")
async def from_named_records(body: NamedRecords) -> Reply:
    import pandas as pd

    return Reply(
        predictions=estimator.predict(pd.DataFrame([row.model_dump() for row in body.rows]).to_numpy()).tolist()
    )


@app.post("/train")
def train(file: UploadFile, kind: str) -> dict[str, Any]:
    import pandas as pd
    from sklearn.linear_model import LinearRegression, LogisticRegression

    table = pd.read_csv(file.file)
    y = table.pop("y")
    fitted = (LinearRegression() if kind == "linear" else LogisticRegression(C=np.inf)).fit(table, y)
    return {"slopes": fitted.coef_.ravel().tolist()}


@app.post("/train-text")
def train_text(file: UploadFile) -> dict[str, Any]:
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline

    table = pd.read_csv(file.file)
    app.state.text = make_pipeline(TfidfVectorizer(min_df=5), LogisticRegressionCV(scoring="neg_log_loss")).fit(
        table.text, table.y
    )
    return {}


@app.post("/texts")
def from_texts(texts: list[str]) -> Reply:
    return Reply(predictions=app.state.text.predict_proba(texts)[:, 1].tolist())

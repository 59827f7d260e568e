"""A web service that routes tickets. Run it with `uvicorn fastapi_service:app`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Body, FastAPI, Request
from fastapi.responses import JSONResponse

from bayesq.producer import AsyncClient, BayesqError, Rejected

client = AsyncClient(model="support", timeout=10)  # reads BAYESQ_REDIS_URL


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with client:
        yield


app = FastAPI(lifespan=lifespan)


@app.put("/tickets/{id}")
async def route(id: str, text: str = Body(embed=True, pattern=r"\S")) -> dict[str, str]:
    result = await client.classify(text, id=id)
    # An unsure answer goes to a person, and so does an error.
    return {"team": result.label if result.status == "ok" else "triage"}


@app.put("/tickets/{id}/team", status_code=204)
async def correct(id: str, team: str = Body(embed=True)) -> None:
    await client.feedback(team, id=id, source="helpdesk")


@app.exception_handler(BayesqError)
async def failed(request: Request, error: BayesqError) -> JSONResponse:
    return JSONResponse({"error": str(error)}, 422 if isinstance(error, Rejected) else 503)

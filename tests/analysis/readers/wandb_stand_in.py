"""Answers the few GraphQL queries that W&B's client makes to list runs and scan their histories."""

import gzip
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd

from tests.analysis.made_up_studies import wandb_config, wandb_history, wandb_name, wandb_summary

PROJECT = "lab/dqn"
API_KEY = "0" * 40


def _node(runs, index, query):
    """Only the fields that the query asks for, since the client lists runs without their configs."""
    run = runs[index]
    fields = {
        "id": f"storage{index}",
        "projectId": "1",
        "name": f"run{index}",
        "displayName": wandb_name(run),
        "state": run.get("state", "finished"),
        "config": json.dumps({key: {"value": value} for key, value in wandb_config(run).items()}),
        "summaryMetrics": json.dumps(wandb_summary(run)),
        "systemMetrics": "{}",
        "historyKeys": {"lastStep": 2 * len(run["rows"]) - 1},
        "tags": [],
        "sweepName": None,
        "user": {"name": "tester", "username": "tester"},
    }
    return {key: value for key, value in fields.items() if re.search(rf"\b{key}\b", query)}


def _answer(runs, query, variables, archives):
    operation = re.search(r"query (\w+)", query).group(1)

    if "viewer" in query:
        return {
            "viewer": {
                "id": "1",
                "entity": "lab",
                "username": "tester",
                "flags": "{}",
                "teams": {"edges": []},
            }
        }
    if variables.get("project") != "dqn":
        return {"project": None}
    if operation == "Runs":
        start = int(variables.get("cursor") or 0)
        page = range(start, min(len(runs), start + 5))
        edges = [{"node": _node(runs, index, query), "cursor": str(index + 1)} for index in page]
        more = {"endCursor": str(page.stop), "hasNextPage": page.stop < len(runs)}
        return {
            "project": {"internalId": "1", "runCount": len(runs), "runs": {"edges": edges, "pageInfo": more}}
        }
    index = int((variables.get("name") or variables.get("run") or variables["runName"]).removeprefix("run"))
    node = _node(runs, index, query)
    if "parquetHistory" in query:
        urls, live = ([f"{archives}/{index}.parquet"], []) if archives else ([], [{"_step": 0}])
        node = {"parquetHistory": {"parquetUrls": urls, "liveData": live}}
    elif "minStep" in variables:
        rows = wandb_history(runs[index])[variables["minStep"] : variables["maxStep"]]
        node = {"history": [json.dumps(row) for row in rows]}
    return {"project": {"run": node}}


@contextmanager
def serving(runs, archived=False):
    """Yields the server's address, on loopback. W&B serves the history of older runs as Parquet archives."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = json.loads(
                gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
            )
            reply = json.dumps(
                {
                    "data": _answer(
                        runs, request["query"], request.get("variables") or {}, archived and address
                    )
                }
            ).encode()
            self.send(200, reply, {"Content-Type": "application/json"})

        def do_GET(self):
            whole = pd.DataFrame(wandb_history(runs[int(self.path[1:].partition(".")[0])])).to_parquet()
            if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
                first, last = int(asked[1]), min(int(asked[2] or len(whole)), len(whole) - 1)
                self.send(
                    206, whole[first : last + 1], {"Content-Range": f"bytes {first}-{last}/{len(whole)}"}
                )
            else:
                self.send(200, whole, {"Accept-Ranges": "bytes"})

        do_HEAD = do_GET

        def send(self, status, content, headers):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()

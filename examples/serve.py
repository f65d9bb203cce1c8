"""A web service for a saved explainer of a table, on this machine only.

Usage: python examples/serve.py MODEL [PORT]

    POST /predict        a row, or a list of rows, as JSON objects
    POST /explain        the same
    POST /next-question  {"known": {"age": 41}, "unobtainable": ["income"]}

Every answer has the "notices" of its own request. Bad input gets status 400 and an "error".
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import suffice

MOST_BYTES = 1_000_000


def predict(model, body):
    return {"predictions": model.predict(rows_of(body)).tolist()}


def explain(model, body):
    rows = [
        {
            "decision": row.decision,
            "chance_of": row.tracked,
            "baseline": row.baseline,
            "reveals": [reveal._asdict() for reveal in row.reveals],
            "stop": row.stop,
            "text": str(row),
        }
        for row in model.explain(rows_of(body))
    ]
    return {"explanations": rows}


def next_question(model, body):
    if not hasattr(model, "next_feature"):
        raise suffice.InputError("Only a sequential explainer or a flow chart asks questions.")
    if not isinstance(body, dict) or body.keys() - {"known", "unobtainable"}:
        raise suffice.InputError('Send an object with "known" and, if need be, "unobtainable".')
    advice = model.next_feature(body.get("known", {}), body.get("unobtainable"))
    return {
        "question": advice.feature,
        "stop": advice.stop,
        "prediction": advice.prediction,
        "probabilities": advice.probabilities,
        "cautions": advice.cautions,
    }


def rows_of(body):
    """Insist on named values: a bare list of values would be taken in the fitted order."""
    rows = body if isinstance(body, list) else [body]
    if not rows or not all(isinstance(row, dict) for row in rows):
        raise suffice.InputError("Send a JSON object for a row, or a list of such objects.")
    return rows


ENDPOINTS = {"/predict": predict, "/explain": explain, "/next-question": next_question}


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self):
        try:
            body = self.read_json()
            if self.path not in ENDPOINTS:
                return self.reply(404, {"error": f"The endpoints are {', '.join(ENDPOINTS)}."})
            with suffice.collect_notices() as notices:
                answer = ENDPOINTS[self.path](self.server.model, body)
        except suffice.InputError as error:
            return self.reply(400, {"error": str(error)})
        return self.reply(200, answer | {"notices": notices})

    def read_json(self):
        try:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 < length <= MOST_BYTES:
                raise ValueError(f"it must have 1 to {MOST_BYTES:,} bytes")
            return json.loads(self.rfile.read(length))
        except (ValueError, RecursionError) as error:
            raise suffice.InputError(f"The body cannot be read as JSON: {error}.") from None

    def reply(self, status, answer):
        content = json.dumps(answer, default=str).encode()  # Dates become text.
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def make_server(path, port):
    """Load the model once. Every request's thread uses it, with no lock."""
    model = suffice.load(path)
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.model = model
    return server


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with make_server(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 8000) as service:
        print(f"Serving on http://127.0.0.1:{service.server_port}", flush=True)
        service.serve_forever()

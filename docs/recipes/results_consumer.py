"""Stores every answer to a submitted text. Run it with `python results_consumer.py NAME`."""

import sqlite3
import sys

from bayesq.producer import Client

database = sqlite3.connect("routes.db")
database.execute("CREATE TABLE IF NOT EXISTS routes (model, id, team, PRIMARY KEY (model, id))")

with Client() as client:
    # An answer is acknowledged only once the loop has moved past it. After a crash it may come
    # again, so the write is one that can be repeated.
    for result in client.results(group="router", consumer=sys.argv[1]):
        team = result.label if result.status == "ok" else "triage"
        with database:
            database.execute(
                "REPLACE INTO routes VALUES (?, ?, ?)", (result.model, result.id, team)
            )

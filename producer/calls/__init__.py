"""The logic of every client call, free of I/O, so that `Client` and `AsyncClient` share it.

A call is a generator. It yields steps, and its client performs each and sends back the outcome.
"""

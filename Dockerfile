FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/venv && /opt/venv/bin/pip install -c constraints.txt .

FROM python:3.11-slim
# Numba reads its cache only from a folder that it can also write to.
ENV PATH=/opt/venv/bin:$PATH NUMBA_CACHE_DIR=/home/bayesq/numba PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --create-home bayesq
COPY --from=build /opt/venv /opt/venv
# Its owner can read it, whatever the clone's umask.
COPY --chown=10001 deploy/health.py /opt/health.py
USER 10001
WORKDIR /home/bayesq
# Compiles now, so that no worker has to when it starts.
RUN python -c "from bayesq.worker.background.warm_up import warm_up; warm_up()"
EXPOSE 8470
CMD ["bayesq", "worker"]

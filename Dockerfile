FROM python:3.12-slim-bookworm AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 reprobot \
    && install -d -o reprobot /var/lib/reprobot
COPY pyproject.toml README.md /src/
COPY bot /src/bot
COPY reprobot /src/reprobot
COPY runners /src/runners
RUN pip install --no-cache-dir "/src[draft]" && rm -rf /src
ENV REPROBOT_HOME=/var/lib/reprobot
VOLUME /var/lib/reprobot

FROM base AS runner
# For building commits.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends build-essential ccache cmake libgomp1 \
    && rm -rf /var/lib/apt/lists/*
USER 1000
CMD ["reprobot", "worker"]

FROM base AS server
USER 1000
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["reprobot", "serve", "--host", "0.0.0.0"]

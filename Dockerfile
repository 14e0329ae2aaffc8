# Not Alpine: google-re2 has no wheels for musl.
FROM python:3.13-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt "/src[symbols]" \
    && useradd --system --create-home --home-dir /data crashbot

USER crashbot
# The default SQLite file and the clones are in the working directory.
WORKDIR /data
VOLUME /data

ENV PORT=8000
EXPOSE 8000
ENTRYPOINT ["crashbot"]
CMD ["serve", "--host", "0.0.0.0"]

# Not Alpine: google-re2 has no wheels for musl.
FROM python:3.13-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt /src \
    && useradd --system --create-home --home-dir /data crashbot

USER crashbot
# The default SQLite file is in the working directory.
WORKDIR /data
VOLUME /data

ENV PORT=8000
EXPOSE 8000
ENTRYPOINT ["crashbot"]
CMD ["serve", "--host", "0.0.0.0"]

"""A real value of each kind, the arguments that its methods take, and a call for each wrapper."""

import io
import itertools
import os
from collections.abc import Callable
from typing import NamedTuple

import aiofiles
import aiohttp
import anyio
import asyncpg
import boto3
import django.conf
import django.core.files
import django.http
import fastapi.responses
import flask
import h5py
import httpx
import netCDF4
import numpy
import openpyxl
import pandas
import paramiko
import PIL.Image
import psycopg
import psycopg2
import pyarrow.parquet
import rasterio
import redis.asyncio
import requests
import sqlalchemy.ext.asyncio
import sqlalchemy.orm
import starlette.datastructures
import starlette.responses
import trio
import urllib3
import xarray

from tests.evidence.leaks_libraries import servers


class Sample(NamedTuple):
    make: Callable  # gives the value, or something to await for it
    arguments: dict = {}  # noqa: RUF012  (by method; one key may list several)
    holds_a_descriptor: bool = True
    afterwards: Callable | None = None  # what we say still works once it has ended


class Wrapper(NamedTuple):
    content: str  # the file that it is given, open
    wrap: Callable
    use: Callable


def then(value, *steps):
    """The value, once each step has been applied to it and awaited if need be."""

    async def run():
        made = await settled(value)
        for step in steps:
            await settled(step(made))
        return made

    return run()


async def settled(value):
    return await value if hasattr(value, "__await__") else value


async def part(value, step):
    return await settled(step(await settled(value)))


def write_files():
    """In the current folder."""
    numbers = numpy.random.default_rng(0).integers(0, 255, (300, 300), dtype="uint8")
    frame = pandas.DataFrame({"a": numbers.ravel().repeat(3)})
    frame.to_csv("a.csv")
    frame.to_parquet("a.parquet")
    frame.head(3000).to_excel("a.xlsx")
    frame.head().to_hdf("store.h5", key="a", format="table")
    table = pyarrow.Table.from_pandas(frame)
    for name, new in (("a.arrow", pyarrow.ipc.new_file), ("a.arrows", pyarrow.ipc.new_stream)):
        with new(name, table.schema) as writer:
            writer.write_table(table)
    PIL.Image.fromarray(numbers).save("a.png")
    PIL.Image.fromarray(numbers).save("a.tif")
    xarray.Dataset({"a": ("x", numbers[0])}).to_netcdf("a.nc", engine="netcdf4")
    with h5py.File("a.h5", "w") as file:
        file["a"] = numbers
        file["a"].attrs["a"] = 1
    django.conf.settings.configure()


_numbers = itertools.count()


def _new(suffix, like=None):
    name = f"new{next(_numbers)}{suffix}"
    if like:
        with open(like, "rb") as original, open(name, "wb") as copy:
            copy.write(original.read())
    return name


def _ssh_client():
    client = paramiko.SSHClient()
    client.set_missing_host_key_policy(paramiko.MissingHostKeyPolicy())
    alone = {"allow_agent": False, "look_for_keys": False}
    client.connect(servers.LOOPBACK, username="a", password="a", sock=servers.ssh(), **alone)
    return client


def samples(http_port, postgres_port, redis_port):
    host = servers.LOOPBACK
    site = f"http://{host}:{http_port}"
    url, database = f"{site}/bucket/big", f"postgresql://evidence@{host}:{postgres_port}/postgres"
    small = f"{site}/bucket/"
    verbs = {"get post put patch delete head options": [small], "request urlopen": ["GET", small]}
    sent = {**verbs, "send": [httpx.Request("GET", small)]}
    sql = {"execute fetch fetchrow fetchval prepare exec_driver_sql": ["select 1"]}
    sql["executemany"] = ["select 1", [()]]
    select = sqlalchemy.text("select 1")
    alchemy = {**sql, "execute scalar scalars": [select]}
    unpooled = {"poolclass": sqlalchemy.NullPool}
    engine = sqlalchemy.create_engine("sqlite:///a.db", **unpooled)
    driver = database.replace(":", "+asyncpg:", 1)
    async_engine = sqlalchemy.ext.asyncio.create_async_engine(driver, **unpooled)
    keys = {"aws_access_key_id": "a", "aws_secret_access_key": "a", "region_name": "a"}
    s3 = boto3.client("s3", endpoint_url=site, **keys)
    stream = {"write send send_all": [b"\r\n\r\nGET / HTTP/1.0\r\n\r\n"], "seek": [0]}
    stream["writelines"] = [[b"a"]]
    table = pyarrow.table({"a": [1]})
    cut = {"convert": ["RGB"], "resize": [(1, 1)], "getpixel": [(0, 0)], "rotate transpose": [1]}
    cut |= {"save": ["b.png"], "thumbnail": [(9, 9)]}

    def get(client):
        return client.get(small)

    def ask(line):
        return (getattr(line, "send_all", None) or line.send)(b"GET / HTTP/1.0\r\n\r\n")

    def workbook():
        return openpyxl.load_workbook("a.xlsx", read_only=True)

    return {
        "requests.Session": Sample(lambda: then(requests.Session(), get), afterwards=get),
        "requests.stream": Sample(
            lambda: requests.get(url, stream=True), afterwards=lambda reply: reply.headers
        ),
        "httpx.Client": Sample(lambda: then(httpx.Client(), get), sent),
        "httpx.AsyncClient": Sample(lambda: then(httpx.AsyncClient(), get), sent),
        "httpx.Response": Sample(
            lambda: httpx.Client().send(httpx.Request("GET", url), stream=True)
        ),
        "aiohttp.ClientSession": Sample(lambda: then(aiohttp.ClientSession(), get), verbs),
        "aiohttp.ClientResponse": Sample(
            lambda: aiohttp.ClientSession().get(url), afterwards=lambda reply: reply.status
        ),
        "aiohttp.Connector": Sample(aiohttp.TCPConnector, holds_a_descriptor=False),
        "urllib3.PoolManager": Sample(
            urllib3.PoolManager, afterwards=lambda pool: pool.request("GET", small)
        ),
        "urllib3.ConnectionPool": Sample(
            lambda: then(urllib3.connection_from_url(site), lambda p: p.request("GET", "/")),
            verbs,
        ),
        "urllib3.stream": Sample(lambda: urllib3.request("GET", url, preload_content=False)),
        "sqlalchemy.Engine": Sample(lambda: engine),
        "sqlalchemy.Connection": Sample(engine.connect, alchemy),
        "sqlalchemy.Session": Sample(
            lambda: then(sqlalchemy.orm.Session(engine), lambda s: s.execute(select)),
            afterwards=lambda session: session.execute(select),
        ),
        "sqlalchemy.AsyncEngine": Sample(lambda: async_engine),
        "sqlalchemy.AsyncConnection": Sample(async_engine.connect, alchemy),
        "sqlalchemy.AsyncSession": Sample(
            lambda: then(
                sqlalchemy.ext.asyncio.AsyncSession(async_engine), lambda s: s.execute(select)
            )
        ),
        "sqlalchemy.sessionmaker": Sample(lambda: sqlalchemy.orm.sessionmaker(engine)),
        "psycopg.Connection": Sample(lambda: psycopg.connect(database), sql),
        "psycopg.Cursor": Sample(lambda: psycopg.connect(database).cursor(), sql),
        "psycopg.AsyncConnection": Sample(lambda: psycopg.AsyncConnection.connect(database), sql),
        "psycopg2.connection": Sample(lambda: psycopg2.connect(database)),
        "psycopg2.cursor": Sample(
            lambda: then(psycopg2.connect(database).cursor(), lambda c: c.execute("select 1")), sql
        ),
        "asyncpg.Connection": Sample(lambda: asyncpg.connect(database), sql),
        "asyncpg.Pool": Sample(lambda: asyncpg.create_pool(database, min_size=1), sql),
        "redis.Redis": Sample(lambda: redis.Redis(host, redis_port), afterwards=redis.Redis.ping),
        "redis.AsyncRedis": Sample(
            lambda: then(redis.asyncio.Redis(host=host, port=redis_port), lambda r: r.ping())
        ),
        "redis.PubSub": Sample(
            lambda: then(redis.Redis(host, redis_port).pubsub(), lambda p: p.subscribe("a"))
        ),
        "redis.Lock": Sample(
            lambda: then(redis.Redis(host, redis_port).lock(_new("")), lambda lock: lock.acquire())
        ),
        "boto3.client": Sample(lambda: s3),
        "boto3.Session": Sample(lambda: boto3.Session(**keys)),
        "botocore.StreamingBody": Sample(lambda: s3.get_object(Bucket="bucket", Key="big")["Body"]),
        "paramiko.SSHClient": Sample(_ssh_client, {"exec_command": ["a"]}, False),
        "paramiko.Transport": Sample(lambda: _ssh_client().get_transport(), {}, False),
        "paramiko.SFTPClient": Sample(lambda: _ssh_client().open_sftp(), {"stat": ["a"]}),
        "django.File": Sample(
            lambda: django.core.files.File(open(_new("", "a.png"), "r+b")), stream
        ),
        "starlette.UploadFile": Sample(
            lambda: starlette.datastructures.UploadFile(io.BytesIO()), stream
        ),
        "pandas.chunks": Sample(lambda: pandas.read_csv("a.csv", chunksize=200_000)),
        "pandas.ExcelFile": Sample(lambda: pandas.ExcelFile("a.xlsx")),
        "pandas.ExcelWriter": Sample(
            lambda: then(pandas.ExcelWriter(_new(".xlsx")), lambda w: w.book.create_sheet())
        ),
        "pandas.HDFStore": Sample(
            lambda: pandas.HDFStore(_new(".h5", "store.h5")),
            {"[] get select": ["a"], "put append": ["b", pandas.DataFrame({"a": [1]})]},
        ),
        "pyarrow.NativeFile": Sample(lambda: pyarrow.OSFile("a.csv"), stream),
        "pyarrow.MemoryMappedFile": Sample(lambda: pyarrow.memory_map("a.csv"), stream),
        "pyarrow.ParquetFile": Sample(
            lambda: pyarrow.parquet.ParquetFile("a.parquet"), {"read_row_group": [0]}
        ),
        "pyarrow.writer": Sample(
            lambda: pyarrow.parquet.ParquetWriter(_new(""), table.schema), {"write_table": [table]}
        ),
        "h5py.File": Sample(
            lambda: h5py.File(_new("", "a.h5"), "a"),
            {"[]": ["a"], "create_dataset": ["b", 1, "i"], "create_group require_group": ["b"]},
        ),
        "h5py.node": Sample(lambda: h5py.File("a.h5")["a"], {"[] [:]": [slice(None)]}),
        "h5py.attrs": Sample(lambda: h5py.File("a.h5")["a"].attrs, {"[]": ["a"]}),
        "netCDF4.Dataset": Sample(
            lambda: netCDF4.Dataset(_new("", "a.nc"), "a"),
            {"createDimension createGroup": ["b"], "createVariable": ["b", "i"]},
        ),
        "xarray.Dataset": Sample(
            lambda: xarray.open_dataset("a.nc", engine="netcdf4"), afterwards=xarray.Dataset.load
        ),
        "rasterio.dataset": Sample(lambda: rasterio.open("a.tif"), afterwards=lambda d: d.bounds),
        "rasterio.MemoryFile": Sample(
            lambda: rasterio.MemoryFile(numpy.fromfile("a.tif", "uint8").tobytes()), {}, False
        ),
        "PIL.Image": Sample(lambda: PIL.Image.open("a.png"), cut, afterwards=lambda i: i.size),
        "openpyxl.lazy_workbook": Sample(workbook),
        "aiofiles.file": Sample(lambda: aiofiles.open(_new(""), "w+b"), stream),
        "anyio.file": Sample(lambda: anyio.open_file(_new(""), "w+b"), stream),
        "anyio.stream": Sample(lambda: then(anyio.connect_tcp(host, http_port), ask), stream),
        "trio.stream": Sample(lambda: then(trio.open_tcp_stream(host, http_port), ask), stream),
    }


async def _discard(message):
    pass


def _in_a_request(make):
    def wrap(stream):
        with flask.Flask("evidence").test_request_context():
            return make(stream)

    return wrap


def _read(value):
    return value.read()


def _send(response):
    return response.stream_response(_discard)


WRAPPERS = {
    "django.http.FileResponse": Wrapper("a.csv", django.http.FileResponse, list),
    "django.http.StreamingHttpResponse": Wrapper("a.csv", django.http.StreamingHttpResponse, list),
    "django.core.files.File": Wrapper("a.csv", django.core.files.File, _read),
    "flask.send_file": Wrapper(
        "a.csv",
        _in_a_request(lambda stream: flask.send_file(stream, "text/csv")),
        lambda reply: list(reply.iter_encoded()),
    ),
    "flask.Response": Wrapper("a.csv", flask.Response, lambda reply: list(reply.iter_encoded())),
    "starlette.responses.StreamingResponse": Wrapper(
        "a.png", starlette.responses.StreamingResponse, _send
    ),
    "fastapi.responses.StreamingResponse": Wrapper(
        "a.png", fastapi.responses.StreamingResponse, _send
    ),
    "pandas.read_csv": Wrapper("a.csv", lambda s: pandas.read_csv(s, chunksize=50_000), list),
    "pandas.ExcelFile": Wrapper("a.xlsx", pandas.ExcelFile, pandas.ExcelFile.parse),
    "pyarrow.parquet.ParquetFile": Wrapper("a.parquet", pyarrow.parquet.ParquetFile, _read),
    "pyarrow.ipc.open_file": Wrapper("a.arrow", pyarrow.ipc.open_file, lambda r: r.read_all()),
    "pyarrow.ipc.open_stream": Wrapper("a.arrows", pyarrow.ipc.open_stream, lambda r: r.read_all()),
    "h5py.File": Wrapper("a.h5", h5py.File, lambda file: file["a"][:]),
    "PIL.Image.open": Wrapper("a.png", PIL.Image.open, lambda image: image.load()),
    "openpyxl.load_workbook": Wrapper(
        "a.xlsx",
        lambda stream: openpyxl.load_workbook(stream, read_only=True),
        lambda book: list(book.active.values),
    ),
    "anyio.wrap_file": Wrapper("a.csv", anyio.wrap_file, _read),
    "trio.wrap_file": Wrapper("a.csv", trio.wrap_file, _read),
}


def descriptors():
    return len(os.listdir("/dev/fd"))

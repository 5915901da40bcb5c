"""Each row that says what a function does with a stream or an iterable, against that function."""

import contextlib
import gc
import io
import marshal
import pickle
import pkgutil
import plistlib
import sys
import tarfile
import weakref
import zipfile

import numpy as np
import pytest

from scopeguard._compiler import library

# How to call each function on an open file `f`, where that is not `call(f)`.
CALLS = {
    "builtins.filter builtins.map": "call(len, f)",
    "builtins.iter": "call(map(len, f))",  # a file is its own iterator
    "builtins.print traceback.print_exc": "call(file=f)",
    "codecs.EncodedFile codecs.iterdecode codecs.iterencode": "call(f, 'ascii')",
    "codecs.StreamReaderWriter": "call(f, codecs.StreamReader, codecs.StreamWriter)",
    "codecs.getreader() codecs.getwriter()": "call('ascii')(f)",
    "csv.DictWriter difflib.context_diff difflib.unified_diff": "call(f, [])",
    "functools.reduce": "call(max, f)",
    "gzip.GzipFile tarfile.TarFile tarfile.TarFile.open tarfile.open": "call(fileobj=f)",
    "hashlib.file_digest": "call(f, 'sha256')",
    "heapq.nlargest heapq.nsmallest json.dump marshal.dump pickle.dump": "call(1, f)",
    "plistlib.dump pprint.pprint": "call(1, f)",
    "itertools.combinations itertools.combinations_with_replacement": "call(f, 1)",
    "builtins.bytearray builtins.bytes builtins.sum math.fsum math.prod": "call(map(len, f))",
    "builtins.dict collections.OrderedDict": "call(enumerate(f))",
    "numpy.fromiter": "call(map(len, f), int)",
    "numpy.save numpy.savetxt numpy.savez": "call(f, [1])",
    "pprint.PrettyPrinter": "call(stream=f)",
    "shutil.copyfileobj": "call(f, io.BytesIO())",
    "wave.open": "call(f, 'rb')",
    "xml.sax.parse": "call(f, xml.sax.ContentHandler())",
}
# A file is neither asynchronous nor a sequence, and these hold their argument only for a block.
NOT_RUN = "builtins.aiter builtins.reversed contextlib.redirect_stderr contextlib.redirect_stdout"


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def contents(name, row):
    """What the file has to hold."""
    if row.suffix == ".npz":
        return written(lambda f: np.savez(f, [1]))
    if name == "numpy.load":
        return written(lambda f: np.save(f, [1]))
    return {
        "marshal": marshal.dumps(1),
        "pickle": pickle.dumps(1),
        "plistlib": plistlib.dumps(1),
        "tarfile": written(lambda f: tarfile.open(fileobj=f, mode="w").close()),
        "tomllib": b"a = 1",
        "wave": b"RIFF$\0\0\0WAVEfmt \20\0\0\0\1\0\1\0@\37\0\0@\37\0\0\1\0\10\0data\0\0\0\0",
        "xml": b"<a/>",
        "zipfile": written(lambda f: zipfile.ZipFile(f, "w").close()),
    }.get(name.partition(".")[0], b"1\n")


def rows():
    """`compression` is new in 3.14, and the rows of a kind's methods name no function."""
    for package in sorted(library.packages() & {*sys.stdlib_module_names, "numpy"}):
        kinds, found = library.load().everything_in(package)
        skipped = ("compression.", *NOT_RUN.split(), *(f"{kind.name}." for kind in kinds))
        for row in found:
            if row.trait in ("stream", "iterable") and (row.reads or row.wraps):
                for name in sorted(row.names):
                    if not name.startswith(skipped) and not name.endswith("*"):
                        yield pytest.param(name, row, id=name + row.suffix)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "row"), list(rows()))
def test_a_function_reads_keeps_and_closes_as_its_row_says(name, row, tmp_path):
    code = next((code for names, code in CALLS.items() if name in names.split()), "call(f)")
    names = {"call": pkgutil.resolve_name(name.removesuffix("()"))}
    exec("import codecs, io, xml.sax", names)
    path = tmp_path / "data"
    for mode in ("r+b", "r+"):
        path.write_bytes(contents(name, row))
        stream = path.open(mode, buffering=0 if name.startswith("io.Buffered") else -1)
        with contextlib.suppress(TypeError):
            result = eval(code, {**names, "f": stream})
            break
        stream.close()
    else:
        pytest.fail(f"{code} takes no file")

    if row.wraps:
        reference = weakref.ref(stream)
        del stream
        stream = reference()
        assert stream, "the result does not need it"
        getattr(result, "close", int)()
        assert stream.closed == bool(row.owns)
        stream.close()
    else:
        stream.close()
        with pytest.raises((ValueError, OSError)):
            eval(code, {**names, "f": stream})
        reference = weakref.ref(stream)
        del stream
        if reference():
            gc.collect()
        assert reference() is None, "the result keeps it"

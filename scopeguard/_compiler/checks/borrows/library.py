"""What we know of the standard library and NumPy: what closes, what is lazy, what stays valid.

Everything here is a fact about a library. Whatever is missing is taken to be harmless.
"""

from dataclasses import replace

from scopeguard._compiler.checks.borrows.kinds import Kind, Rule, words

# Kinds: what needs the live resource, and what is made from it.

_FILE = Kind(
    "file",
    traits=words("stream iterable"),
    needs=words("""
        read read1 readall readinto readinto1 readline readlines peek write writelines flush seek
        tell truncate fileno isatty getvalue getbuffer reconfigure rollover writeframes readframes
        __iter__ __next__ __contains__ __enter__"""),
    results={"fileno": "descriptor", "getbuffer": "view", "__iter__": "iterator"},
    attributes={"buffer": "file", "raw": "file", "file": "file"},
)
_ZIP = Kind(
    "archive",
    needs=words("open read extract extractall testzip write writestr writepy mkdir"),
)
_ARRAY_VIEWS = "[:] view reshape ravel squeeze swapaxes transpose diagonal"
_CURSOR = "execute executemany executescript"

KINDS = {
    "file": _FILE,
    "temporary file": replace(_FILE, attributes={**_FILE.attributes, "name": "temporary name"}),
    "kept temporary file": replace(_FILE, keepsake="always"),
    "stream": replace(_FILE, noun="stream"),
    "response": replace(_FILE, noun="response", keepsake="once read"),  # for its headers
    "descriptor": Kind("descriptor", traits=words("descriptor")),
    "temporary directory": Kind(
        "directory", attributes={"name": "path"}, terminals=words("cleanup"), enters="path"
    ),
    "temporary name": Kind(
        "path",
        traits=words("path"),
        needs=words("read_text read_bytes stat"),
        revives=words("write_text write_bytes touch"),
    ),
    "path": Kind(
        "path",
        traits=words("path"),
        needs=words("""
            open read_text read_bytes write_text write_bytes iterdir glob rglob walk stat touch
            chmod rename"""),
        results={
            **dict.fromkeys(words("joinpath resolve absolute with_name with_suffix"), "path"),
            **dict.fromkeys(words("with_stem as_posix encode __fspath__"), "path"),
            **dict.fromkeys(words("iterdir glob rglob walk"), "iterator"),
        },
        terminals=frozenset(),
    ),
    # A member that is open keeps the archive's own file open, but not a file that it was given.
    "zip": _ZIP,
    "zip over a stream": replace(_ZIP, results={"open": "file"}),
    "tar": Kind(
        "archive",
        traits=words("iterable"),
        needs=words("""
            add addfile extract extractall extractfile getmember getmembers getnames gettarinfo
            list next __iter__ __enter__"""),
        results={"extractfile": "file"},
    ),
    "npz": Kind(
        "archive",
        needs=words("[] get items values"),
        results={"items": "iterator", "values": "iterator"},
    ),
    "shelf": Kind(
        "database",
        traits=words("iterable"),
        needs=words("""
            [] get keys items values pop setdefault update clear __iter__ __len__ __contains__"""),
        results=dict.fromkeys(words("keys items values"), "iterator"),
    ),
    "dbm": Kind("database", needs=words("[] get keys setdefault __len__ __contains__")),
    "connection": Kind(
        "connection",
        needs=words(f"{_CURSOR} cursor commit rollback backup iterdump blobopen __enter__"),
        results={**dict.fromkeys(words(f"{_CURSOR} cursor"), "cursor"), "iterdump": "iterator"},
        terminals=words("close"),
        exit_closes=False,
    ),
    "cursor": Kind(
        "cursor",
        traits=words("iterable"),
        needs=words(f"{_CURSOR} fetchone fetchmany fetchall __iter__ __next__"),
        results=dict.fromkeys(words(_CURSOR), "cursor"),
        keepsake="afterwards",  # for `lastrowid` and `rowcount`
    ),
    # What `makefile` returns keeps the socket open.
    "socket": Kind(
        "socket",
        traits=words("descriptor"),
        needs=words("""
            accept bind connect connect_ex dup getpeername getsockname getsockopt listen recv
            recv_into recvfrom recvfrom_into recvmsg send sendall sendfile sendmsg sendto
            setblocking setsockopt settimeout shutdown"""),
        settles=words("detach"),
    ),
    "client": Kind(
        "connection",
        needs=words("""
            accept cwd dir ehlo fetch login nlst noop poll pwd recv recv_bytes retrbinary retrlines
            search select send send_bytes send_message sendmail starttls storbinary storlines"""),
        terminals=words("close quit logout __exit__"),
    ),
    "server": Kind(
        "server", needs=words("serve_forever handle_request"), terminals=words("server_close")
    ),
    "selector": Kind("selector", needs=words("register modify select poll")),
    "runner": Kind("runner", needs=words("run get_loop")),
    "process": Kind(
        "process",
        needs=words("communicate"),
        attributes=dict.fromkeys(words("stdin stdout stderr"), "file"),
        terminals=words("__exit__"),
        keepsake="always",
    ),
    # Leaving the block waits for an executor's work, but kills a pool's.
    "executor": Kind("executor", needs=words("submit map"), terminals=words("shutdown __exit__")),
    "pool": Kind(
        "pool",
        needs=words("apply apply_async map map_async starmap starmap_async imap imap_unordered"),
        results={
            **dict.fromkeys(words("imap imap_unordered"), "iterator"),
            **dict.fromkeys(words("apply_async map_async starmap_async"), "pending result"),
        },
        terminals=words("terminate __exit__"),
        settles=words("join"),
    ),
    "pending result": Kind("result", needs=words("get wait"), settles=words("get wait ready")),
    "manager": Kind(
        "manager",
        needs=words("dict list Queue Namespace Value Array Lock Event"),
        results=dict.fromkeys(words("dict list Queue"), "proxy"),
        terminals=words("shutdown __exit__"),
    ),
    "proxy": Kind("proxy", traits=words("iterable"), needs=None),
    "task group": Kind("task group", needs=words("create_task"), terminals=words("__aexit__")),
    # An exit stack can be used again. What it entered is handled as if made from it.
    "exit stack": Kind(
        "exit stack", terminals=frozenset(), settles=words("pop_all"), keepsake="always"
    ),
    "directory listing": Kind(
        "iterator", traits=words("iterable"), needs=words("__iter__ __next__")
    ),
    "mmap": Kind(
        "memory map",
        traits=words("stream iterable buffer memory"),
        needs=words("""
            [] [:] find rfind flush madvise move read read_byte readline resize seek size tell write
            write_byte __iter__ __len__ __contains__ __enter__"""),
    ),
    "shared memory": Kind("shared memory", attributes={"buf": "view"}, keepsake="afterwards"),
    # A slice of a released memoryview stays valid; a slice of a view of closed memory does not.
    "memoryview": Kind(
        "view",
        traits=words("iterable"),
        needs=words("[] [:] cast hex tobytes tolist toreadonly __iter__ __len__"),
        terminals=words("release __exit__"),
    ),
    "view": Kind(
        "view",
        traits=words("iterable buffer memory"),
        needs=words("[] [:] cast hex tobytes tolist toreadonly __iter__ __len__"),
        results=dict.fromkeys(words("[:] cast toreadonly"), "view"),
    ),
    "array": Kind(
        "array",
        traits=words("iterable buffer memory array"),
        needs=None,
        valid=words("__len__ setflags"),
        results=dict.fromkeys(words(_ARRAY_VIEWS), "array"),
        attributes={**dict.fromkeys(words("T mT real imag flat"), "array"), "data": "view"},
    ),
    "match": Kind("match", needs=words("[] group groups groupdict expand")),
    # The views of `scopeguard.soa`. Their attributes are their columns.
    "rows": Kind(
        "view",
        traits=words("iterable"),
        needs=None,
        results={"[:]": "rows", "[]": "row", "split_at": "rows", "__next__": "row"},
        attributes={"*": "array"},
    ),
    "span": Kind(
        "view",
        traits=words("iterable memory"),
        needs=None,
        results={"[:]": "span", "split_at": "span"},
        attributes={"*": "array"},
    ),
    "row": Kind("row", needs=None, attributes={"*": None}),
    "iterator": Kind(
        "iterator",
        traits=words("iterable"),
        needs=words("next send asend get_token __iter__ __next__ __anext__ __contains__"),
        results={"__iter__": "iterator"},
    ),
    "generator": Kind(
        "generator",
        traits=words("iterable"),
        needs=words("send asend __iter__ __next__ __anext__ __contains__"),
        results={"__iter__": "iterator"},
    ),
    "adapter": Kind(
        "wrapper", needs=words("writerow writerows writeheader dump load pprint emit flatten")
    ),
    "function": Kind("function", needs=words("__call__")),
    "coroutine": Kind("coroutine", needs=words("send __await__")),
    "thread": Kind("thread", needs=words("start run")),
    # Work under way. To use it is to wait for it.
    "task": Kind("task", needs=words("join result exception cancel wait get __await__ __iter__")),
    # What `scoped` or `closing` ends, when nothing else is known of it.
    "resource": Kind(
        "resource",
        traits=words("iterable stream buffer descriptor"),
        needs=None,
        valid=words("""
            [] [:] + __len__ __contains__ __enter__ __call__ __await__ cancelled done elapsed
            exception expired getvalue join locked poll result stats summary wait"""),
        revives=words("acquire connect open reconnect reopen reset start"),
        attributes={"*": "attribute"},
        keepsake="afterwards",
    ),
    # An attribute of such a resource: a method if it is ever called, and data otherwise.
    "attribute": Kind("method", needs=words("__call__"), keepsake="always"),
    # A list or the like that a scope binds. It is a borrow, but ending the scope cannot harm it.
    "value": Kind("value", terminals=frozenset(), keepsake="afterwards"),
    # What a manager gives for use afterwards, or has no part in ending.
    "result": Kind("result"),
}

# What `with` closes, or has to be told to close.

_OPENERS = {
    "file": """
        builtins.open io.open io.open_code io.FileIO io.StringIO io.BytesIO io.TextIOWrapper
        io.BufferedReader io.BufferedWriter io.BufferedRandom os.fdopen os.popen codecs.open
        tokenize.open gzip.open gzip.GzipFile bz2.open bz2.BZ2File lzma.open lzma.LZMAFile
        compression.zstd.open compression.zstd.ZstdFile wave.open tempfile.TemporaryFile
        tempfile.SpooledTemporaryFile fileinput.input fileinput.FileInput .makefile .extractfile
        typing.IO typing.TextIO typing.BinaryIO io.IOBase io.RawIOBase io.BufferedIOBase
        io.TextIOBase""",
    "path": "tempfile.mkdtemp",
    "temporary file": "tempfile.NamedTemporaryFile",
    "temporary directory": "tempfile.TemporaryDirectory",
    "response": "urllib.request.urlopen",
    "descriptor": "os.open os.dup os.memfd_create",
    "zip": "zipfile.ZipFile zipfile.PyZipFile",
    "tar": "tarfile.open tarfile.TarFile tarfile.TarFile.open",
    "npz": "numpy.load",
    "shelf": "shelve.open",
    "dbm": "dbm.open dbm.dumb.open dbm.gnu.open dbm.ndbm.open dbm.sqlite3.open",
    "connection": "sqlite3.connect sqlite3.Connection",
    "cursor": ".cursor",
    "socket": """
        socket.socket socket.create_connection socket.create_server socket.fromfd .wrap_socket
        .accept""",
    "client": """
        ftplib.FTP ftplib.FTP_TLS smtplib.SMTP smtplib.SMTP_SSL imaplib.IMAP4 imaplib.IMAP4_SSL
        multiprocessing.connection.Client multiprocessing.connection.Listener""",
    "server": """
        socketserver.TCPServer socketserver.UDPServer socketserver.ThreadingTCPServer
        http.server.HTTPServer http.server.ThreadingHTTPServer""",
    "selector": "selectors.DefaultSelector selectors.SelectSelector select.epoll",
    "runner": "asyncio.Runner",
    "process": "subprocess.Popen",
    "executor": """
        concurrent.futures.ThreadPoolExecutor concurrent.futures.thread.ThreadPoolExecutor
        concurrent.futures.ProcessPoolExecutor concurrent.futures.process.ProcessPoolExecutor""",
    "pool": """
        multiprocessing.Pool multiprocessing.pool.Pool multiprocessing.pool.ThreadPool
        multiprocessing.dummy.Pool .Pool""",
    "manager": "multiprocessing.Manager",
    "task group": "asyncio.TaskGroup",
    "exit stack": "contextlib.ExitStack contextlib.AsyncExitStack",
    "directory listing": "os.scandir",
    "mmap": "mmap.mmap",
    "shared memory": "multiprocessing.shared_memory.SharedMemory",
    "memoryview": "builtins.memoryview",
    "result": """
        pytest.raises pytest.warns pytest.deprecated_call pytest.RaisesGroup .assertRaises
        .assertRaisesRegex .assertWarns .assertWarnsRegex .assertLogs warnings.catch_warnings
        unittest.mock.patch unittest.mock.patch.object unittest.mock.patch.dict
        unittest.mock.patch.multiple contextlib.nullcontext contextlib.redirect_stdout
        contextlib.redirect_stderr asyncio.timeout asyncio.timeout_at decimal.localcontext
        cProfile.Profile threading.Lock threading.RLock threading.Condition threading.Semaphore
        scopeguard.locked""",
}
OPENERS = {name: KINDS[kind] for kind, names in _OPENERS.items() for name in names.split()}

# With `delete=False`, or anything else that is not plainly true, the file or folder stays.
WHEN_KEPT = {
    KINDS["temporary file"]: KINDS["kept temporary file"],
    KINDS["temporary directory"]: KINDS["result"],
}
# The `read()` and `write()` of these give views.
LENDERS = {
    **dict.fromkeys(words("scopeguard.soa.allocate scopeguard.soa.Table"), KINDS["rows"]),
    **dict.fromkeys(words("scopeguard.soa.span scopeguard.soa.Span"), KINDS["span"]),
}
# These methods return a pair of their result.
SPLITTERS = words("split_at")
# What these methods yield is of their receiver's kind.
LISTERS = words("iterdir glob rglob")
# An explicit terminal shows what it is given.
ENDED_BY = {
    "os.close": KINDS["descriptor"],
    **dict.fromkeys(words("shutil.rmtree os.rmdir os.remove os.unlink"), KINDS["path"]),
}
# In a project's own class or context manager, these show that it closes something.
CLOSING_METHODS = words("close aclose terminate cleanup disconnect __exit__ __aexit__")
CLOSERS = words("contextlib.closing contextlib.aclosing")
MANAGER_DECORATORS = words(
    "contextlib.contextmanager contextlib.asynccontextmanager scopeguard.affine"
)
PROPERTY_DECORATORS = words("builtins.property functools.cached_property")
CACHING_DECORATORS = words("functools.cache functools.lru_cache functools.cached_property")
# Any other decorator may change what a function does, which makes it unknown.
TRANSPARENT_DECORATORS = words("""
    builtins.staticmethod builtins.classmethod functools.wraps typing.override typing.final
    scopeguard.noraise scopeguard.region scopeguard.guarded
    """).union(PROPERTY_DECORATORS, CACHING_DECORATORS)
# They give a class a constructor that keeps each field.
RECORD_MAKERS = words("dataclasses.dataclass typing.NamedTuple")

# What functions do with their arguments. For each trait, the most exact name applies.

RULES = (
    Rule(
        "iterable",
        gives="iterator",
        names="""
            builtins.iter builtins.aiter builtins.map builtins.filter builtins.zip
            builtins.enumerate builtins.reversed itertools.* heapq.merge csv.reader csv.DictReader
            codecs.iterdecode codecs.iterencode difflib.unified_diff difflib.context_diff
            tokenize.tokenize tokenize.generate_tokens itertools.chain.from_iterable""",
    ),
    Rule("iterable", gives="iterator", several=True, names="itertools.tee"),
    Rule(
        "iterable",
        names="""
            builtins.list builtins.tuple builtins.set builtins.frozenset builtins.dict
            builtins.sorted builtins.sum builtins.min builtins.max builtins.any builtins.all
            builtins.bytes builtins.bytearray builtins.dict.fromkeys
            collections.Counter collections.deque collections.OrderedDict functools.reduce
            heapq.nlargest heapq.nsmallest itertools.product itertools.permutations
            itertools.combinations itertools.combinations_with_replacement math.fsum math.prod
            statistics.* numpy.fromiter .join .extend .update .writelines .writerows .executemany
            .read_file""",
    ),
    Rule(
        "stream",
        gives="stream",
        names="""
            io.TextIOWrapper io.BufferedReader io.BufferedWriter io.BufferedRandom gzip.open
            gzip.GzipFile bz2.open bz2.BZ2File lzma.open lzma.LZMAFile compression.zstd.open
            compression.zstd.ZstdFile codecs.EncodedFile codecs.StreamReader codecs.StreamWriter
            codecs.StreamReaderWriter codecs.getreader() codecs.getwriter() wave.open""",
    ),
    Rule("stream", gives="zip over a stream", names="zipfile.ZipFile"),
    Rule("stream", gives="tar", names="tarfile.open tarfile.TarFile tarfile.TarFile.open"),
    Rule(
        "stream",
        gives="iterator",
        names="xml.etree.ElementTree.iterparse xml.dom.pulldom.parse shlex.shlex",
    ),
    Rule(
        "stream",
        gives="adapter",
        names="""
            csv.writer csv.DictWriter pickle.Pickler pickle.Unpickler logging.StreamHandler
            pprint.PrettyPrinter email.generator.Generator email.generator.BytesGenerator""",
    ),
    Rule(
        "stream",
        names="""
            builtins.print:file json.load json.dump:1,fp pickle.load pickle.dump:1,file
            marshal.load marshal.dump tomllib.load plistlib.load plistlib.dump shutil.copyfileobj
            hashlib.file_digest email.message_from_file email.message_from_binary_file
            xml.etree.ElementTree.parse xml.dom.minidom.parse xml.sax.parse pprint.pprint:1,stream
            traceback.print_exc:file subprocess.*:stdin,stdout,stderr os.fsync numpy.load
            numpy.loadtxt numpy.genfromtxt numpy.fromfile numpy.save:0 numpy.savez:0
            numpy.savetxt:0 numpy.memmap:0 contextlib.redirect_stdout contextlib.redirect_stderr
            .tofile .addfile .load .safe_load .dump .safe_dump .parse .ParseFile
            .read_csv .to_csv .write""",
    ),
    Rule("buffer", gives="view", names="builtins.memoryview"),
    Rule("buffer", gives="array", names="numpy.frombuffer numpy.ndarray:2,buffer .from_buffer"),
    Rule("memory", gives="iterator", names="struct.iter_unpack re.finditer .finditer"),
    Rule("memory", gives="match", names="re.search re.match re.fullmatch .search .match"),
    Rule(
        "memory",
        gives="array",
        names="""
            numpy.reshape:0 numpy.ravel:0 numpy.squeeze:0 numpy.transpose:0 numpy.swapaxes:0
            numpy.moveaxis:0 numpy.expand_dims:0 numpy.flip:0 numpy.broadcast_to:0 numpy.atleast_1d
            numpy.atleast_2d numpy.asarray:0 numpy.asanyarray:0 numpy.lib.stride_tricks.*:0""",
    ),
    Rule("array", names="builtins.print builtins.str builtins.repr"),
    Rule("memory", uses=False, names="numpy.shape numpy.ndim numpy.size numpy.shares_memory"),
    Rule(
        "memory",
        names="""
            numpy.* struct.* re.* hashlib.* zlib.* base64.* binascii.* builtins.float builtins.abs
            builtins.int.from_bytes .write .send .sendall .readinto .recv_into""",
    ),
    Rule(
        "descriptor",
        names="""
            os.read:0 os.write:0 os.pread:0 os.pwrite:0 os.lseek:0 os.fstat os.fsync os.ftruncate:0
            os.fchmod:0 os.dup os.dup2:0 os.sendfile os.fdopen:0 fcntl.*:0 mmap.mmap:0""",
    ),
    Rule(
        "path",
        uses=False,
        gives="path",
        names="""
            os.path.join:0 os.path.abspath os.path.realpath os.path.normpath os.fspath os.fsencode
            os.fsdecode builtins.str pathlib.Path:0 pathlib.PurePath:0 pathlib.PosixPath:0""",
    ),
    Rule(
        "path",
        gives="iterator",
        names="glob.iglob:0,pathname,root_dir os.walk:0,top fileinput.input:0",
    ),
    Rule("path", gives="path", several=True, names="glob.glob:0,pathname"),
    Rule(
        "path",
        names="""
            builtins.open:0,file io.open:0 os.open:0 codecs.open:0 gzip.open:0 bz2.open:0
            lzma.open:0 tarfile.open:0 zipfile.ZipFile:0 sqlite3.connect:0 shelve.open:0
            glob.glob:root_dir os.listdir os.scandir os.stat:0 os.chdir os.chmod:0
            os.rename:0 os.replace:0 os.path.getsize os.path.getmtime shutil.copy shutil.copy2
            shutil.copyfile shutil.copytree:0 shutil.move:0 shutil.make_archive:2,root_dir
            subprocess.*:cwd tempfile.*:dir numpy.load:0 numpy.loadtxt:0 numpy.fromfile:0
            numpy.save:0""",
    ),
)

READERS_OF_LIVE_VALUES = words(
    " ".join(rule.names for rule in RULES if rule.uses and rule.trait in ("iterable", "stream"))
).union({"builtins.next", "os.read", "os.write"})
# Given a type or an order as well, they may copy.
MAY_COPY = words("numpy.asarray numpy.asanyarray")
# They are these special methods.
OPERATORS = {"builtins.len": "__len__", "builtins.next": "__next__", "builtins.anext": "__next__"}
# They show or classify their arguments, and so need nothing of them.
INERT = words("""
    builtins.print builtins.repr builtins.str builtins.id builtins.type builtins.isinstance
    builtins.hasattr builtins.callable builtins.bool builtins.hash builtins.format inspect.*
    logging.* weakref.* os.path.* .debug .info .warning .error .exception .format .assertIs
    .assertIsInstance .assertIsNotNone""")
# They return the argument at this position.
IDENTITIES = {"typing.cast": 1, "contextlib.nullcontext": 0}
# They build a container of the same items.
COPIERS = words("""
    builtins.list builtins.tuple builtins.set builtins.frozenset builtins.sorted builtins.reversed
    builtins.iter builtins.filter collections.deque itertools.chain itertools.islice
    itertools.cycle scopeguard.LockedList scopeguard.LockedSet""")
MAPPINGS = words("builtins.dict collections.OrderedDict scopeguard.LockedDict")
# Their `add` and `put` keep the argument; on other objects those names often read it.
COLLECTIONS = words("""
    builtins.set scopeguard.LockedSet queue.Queue queue.SimpleQueue queue.LifoQueue
    queue.PriorityQueue asyncio.Queue""")
# They make a deleted folder, or a deleted file, exist again.
RECREATORS = words("os.mkdir os.makedirs .mkdir")
CREATORS = words("sqlite3.connect shelve.open os.open numpy.save")
# They end the argument at position 0.
ENDERS = words("os.close socket.close scopeguard.drop scopeguard.move scopeguard.own")

# They run the function at this position later, with the arguments after it. Waiting is possible
# through the result, or by leaving the `with` of the receiver.
SCHEDULERS = {
    ".submit": 0,
    ".apply_async": 0,
    ".start_soon": 0,
    ".run_in_executor": 1,
    ".call_soon": 0,
    ".call_soon_threadsafe": 0,
    ".call_later": 1,
    ".call_at": 1,
}
# They keep the function at position 0 until long after any scope.
REGISTRARS = words("atexit.register")
# They wrap the function at position 0 and its arguments in a value of this kind.
DEFERRERS = {"functools.partial": "function", "asyncio.to_thread": "coroutine"}
TASK_STARTERS = words("""
    asyncio.create_task asyncio.ensure_future asyncio.run_coroutine_threadsafe asyncio.Task
    asyncio.gather .create_task""")
# Their function is at position 1. Here are its keyword, and the position of its arguments.
THREADS = {"threading.Thread": ("target", 3), "threading.Timer": ("function", 2)}
# After one of these, any work that was started may have finished.
WAITS = words(
    "join get recv wait shutdown result stop is_alive done run_until_complete run_forever"
)
# A use of a closed resource inside these is what the test is about.
EXPECTS_FAILURE = words("""
    pytest.raises numpy.testing.assert_raises numpy.testing.assert_raises_regex .assertRaises
    .assertRaisesRegex .assertRaisesMessage""")
SWALLOWERS = EXPECTS_FAILURE | words("contextlib.suppress")
NEVER_RETURN = words(
    "sys.exit os._exit os.abort builtins.exit builtins.quit pytest.fail pytest.skip"
)

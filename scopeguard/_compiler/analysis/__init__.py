"""Facts about a module, one question a file. Only `ast` is used here."""

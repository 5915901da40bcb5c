"""Importing this turns the import hook on, for the modules that are imported afterwards."""

from scopeguard._importer import enable

enable()

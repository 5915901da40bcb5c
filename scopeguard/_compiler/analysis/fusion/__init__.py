"""Finds the elementwise work that is worth offering to the fusion runtime.

What is found here only has to be free of side effects by its form. Whether a value is an array and
a function is a ufunc is checked on every run, so a wrong guess costs time and changes nothing.
"""

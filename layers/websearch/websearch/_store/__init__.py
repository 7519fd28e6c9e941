"""One module for each thing that is stored, which the functions and `Admin` both read it by."""

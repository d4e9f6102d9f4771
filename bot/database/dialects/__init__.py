"""The code that differs between engines, in one package for each."""

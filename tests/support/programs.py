"""The programs that a machine may lack."""

import shutil

import pytest


def need(program):
    """Its path. Without it, the test is skipped."""
    return shutil.which(program) or pytest.skip(f"needs {program}")
